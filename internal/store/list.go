package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

// pollInterval is how often a list that is held back looks for what other replicas have stored.
const pollInterval = 500 * time.Millisecond

func (s *Store) listExecutions(x *exchange) error {
	sizes, err := s.ledger.recount(x.request.Context(), s.Storage, scope{})
	if err != nil {
		return err
	}
	found := map[permit.Execution]bool{}
	for k := range sizes {
		found[k.Execution] = true
	}
	executions := slices.AppendSeq(permit.Executions{}, maps.Keys(found))
	slices.SortFunc(executions, func(a, b permit.Execution) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.UID, b.UID))
	})
	x.answer(executions)
	return nil
}

func (s *Store) listObjects(x *exchange, p permit.Permit) error {
	ctx, execution := x.request.Context(), keyOf(p).Execution
	deadline := time.Now().Add(s.Limits.Wait)
	for {
		sizes, err := s.ledger.recount(ctx, s.Storage, scope(execution))
		if err != nil {
			return err
		}
		if err := s.withRoom(ctx, func() error { return s.ledger.couldHold(execution, p.Size, p.Quota) }); err != nil {
			return err
		}
		pause := time.Until(deadline)
		if int64(len(sizes)) >= p.Await || pause <= 0 {
			objects := permit.Objects{}
			for k, size := range sizes {
				objects[k.name] = size
			}
			x.answer(objects)
			return nil
		}
		if s.Storage.shared() {
			pause = min(pause, pollInterval)
		}
		if err := s.ledger.await(ctx, execution, p.Await, pause); err != nil {
			return err
		}
	}
}

// waiter is woken only when its count is reached, so that a thousand PUTs do not cause a thousand listings.
type waiter struct {
	count int64
	wake  context.CancelFunc
}

// await returns when an execution has so many objects, or after the pause.
func (l *ledger) await(ctx context.Context, execution permit.Execution, count int64, pause time.Duration) error {
	waiting, wake := context.WithTimeout(ctx, pause)
	defer wake()
	w := &waiter{count, wake}
	l.mu.Lock()
	l.waiters[execution] = append(l.waiters[execution], w)
	l.wake(execution)
	l.mu.Unlock()

	<-waiting.Done()

	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiters[execution] = slices.DeleteFunc(l.waiters[execution], func(other *waiter) bool { return other == w })
	if len(l.waiters[execution]) == 0 {
		delete(l.waiters, execution)
	}
	return ctx.Err()
}

func (l *ledger) wake(execution permit.Execution) {
	for _, w := range l.waiters[execution] {
		if l.account(execution).whole >= w.count {
			w.wake()
		}
	}
}
