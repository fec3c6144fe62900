package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

const (
	defaultBatchSessions = 4
	// maxSends bounds how often a call is sent, if each of its sessions ends before it starts.
	maxSends = 3
	// expiryMargin is the time that a call may take beyond its timeout.
	expiryMargin = 5 * time.Second
)

// BatchOptions adjust RunBatch.
type BatchOptions struct {
	// Sessions is how many to work in at once. Default: 4. If fewer can start, those do all the work.
	Sessions int
	// Session describes each of them. Its Tool defaults to that of the first call. Leave Keep and Name unset.
	Session SessionOptions
	// Finished, if set, is called with each result and the index of its call, as they come and one at a time.
	Finished func(index int, result *Result)
}

// RunBatch runs calls of one Tool in sessions that keep nothing, and returns the results in the order of the calls. That
// is much faster than a Pod for each call, behind a weaker wall. It closes its sessions before it returns.
//
// A session that ends is replaced. A call that had not started in it is sent again, and one that may have is not: its
// result says how it ended. If a call is malformed, nothing is sent.
//
// The results come beside any error, with nil for each call that has none and an unfinished one for each that was
// cancelled. The batch stops early if ctx ends, the API server refuses or cannot be reached, or no session can start.
func (c *Client) RunBatch(ctx context.Context, calls []Call, options BatchOptions) ([]*Result, error) {
	results := make([]*Result, len(calls))
	if len(calls) == 0 {
		return results, nil
	}
	options.Session.Tool = cmp.Or(options.Session.Tool, calls[0].Tool)
	if err := options.check(calls); err != nil {
		return results, invalidCall{err}
	}
	options.Session.Keep = v1alpha1.KeepNothing
	b := &batch{client: c, calls: calls, options: options, backlog: newBacklog(ctx, len(calls)), results: results, sends: make([]int, len(calls))}
	var workers sync.WaitGroup
	for range min(cmp.Or(options.Sessions, defaultBatchSessions), len(calls)) {
		workers.Go(func() { b.work(ctx) })
	}
	workers.Wait()
	return results, b.failure(ctx)
}

func (o BatchOptions) check(calls []Call) error {
	switch {
	case o.Sessions < 0:
		return errors.New("a batch cannot have a negative number of Sessions")
	case o.Session.Name != "" || cmp.Or(o.Session.Keep, v1alpha1.KeepNothing) != v1alpha1.KeepNothing:
		return errors.New("a batch names its own sessions, and they keep nothing; leave Session.Name and Session.Keep unset")
	}
	if _, err := o.Session.session(""); err != nil {
		return err
	}
	for i, call := range calls {
		call, err := (&Session{tool: o.Session.Tool}).bind(call)
		if err == nil {
			_, err = call.execution("")
		}
		if err == nil && call.Name != "" {
			err = errors.New("it may be sent again, so it cannot have a Name; use Labels")
		}
		for _, path := range call.Paths {
			if info, statErr := os.Stat(path); statErr == nil && !info.IsDir() && !info.Mode().IsRegular() {
				err = fmt.Errorf("it may be sent again, and %s can be read only once; write its content to a file", path)
			}
		}
		if err != nil {
			return fmt.Errorf("call %d: %w", i, err)
		}
	}
	return nil
}

type batch struct {
	client  *Client
	calls   []Call
	options BatchOptions
	backlog *backlog

	mu      sync.Mutex
	results []*Result
	sends   []int
	errs    []error
	// openErr is why a worker last gave up. It matters only if calls are left when all have.
	openErr error
}

// work holds one session at a time. It takes a call only once that is Ready, so no call waits behind a session that a
// policy keeps in the queue.
func (b *batch) work(ctx context.Context) {
	for {
		needed := b.backlog.needsWorkers()
		if needed.Err() != nil {
			return
		}
		session, err := b.client.OpenSession(needed, b.options.Session)
		switch {
		case err == nil:
			b.use(ctx, session)
			if err := session.Close(ctx); err != nil {
				b.fail(fmt.Errorf("session %s %s: %w", session.Name(), sessionKind.unstopped, err))
			}
		case needed.Err() == nil:
			b.mu.Lock()
			b.openErr = err
			b.mu.Unlock()
			return
		case errors.As(err, new(unstoppedError)):
			b.fail(err)
		}
	}
}

// use runs calls until there are no more, or the session has ended or could expire during the next.
func (b *batch) use(ctx context.Context, session *Session) {
	opened := time.Now()
	for {
		i, ok := b.backlog.take()
		if !ok {
			return
		}
		result, err := session.Run(ctx, b.calls[i])
		b.record(i, result)
		if err != nil && (ctx.Err() == nil || errors.As(err, new(unstoppedError))) {
			b.fail(fmt.Errorf("call %d: %w", i, err))
		}
		switch {
		// These concern the one call, and the others can go on.
		case errors.Is(err, ErrInvalidCall) || errors.Is(err, ErrDeleted):
		case err != nil:
			b.backlog.stop()
			return
		case result.Status.SessionEnded || mayExpire(session.lifetime, time.Since(opened), result):
			return
		}
	}
}

// mayExpire says that another call like the last could outlast a session. A session is used for half its life at least.
func mayExpire(lifetime, age time.Duration, last *Result) bool {
	if lifetime == 0 || last.Status.Receipt == nil {
		return false
	}
	timeout := time.Duration(last.Status.Receipt.TimeoutSeconds) * time.Second
	return lifetime-age < min(timeout+expiryMargin, lifetime/2)
}

// record keeps what a call came to, or puts the call back if its session ended before it started.
func (b *batch) record(i int, result *Result) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sends[i]++
	b.results[i] = result
	switch {
	case result == nil || !result.Status.Finished():
	case result.Status.SessionEnded && result.SafeToRetry() && b.sends[i] < maxSends:
		b.results[i] = nil
		b.backlog.putBack(i)
	case b.options.Finished != nil:
		b.options.Finished(i, result)
	}
}

func (b *batch) fail(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.errs = append(b.errs, err)
}

// failure is called once the workers have returned.
func (b *batch) failure(ctx context.Context) error {
	defer b.backlog.stop()
	missing := 0
	for _, result := range b.results {
		if result == nil || !result.Status.Finished() {
			missing++
		}
	}
	causes := b.errs
	switch {
	case missing == 0:
		return errors.Join(causes...)
	case ctx.Err() != nil:
		causes = append(causes, context.Cause(ctx))
	case b.backlog.needsWorkers().Err() == nil:
		causes = append(causes, b.openErr)
	}
	return fmt.Errorf("%d of %d calls have no result: %w", missing, len(b.calls), errors.Join(causes...))
}
