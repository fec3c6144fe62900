package store

import (
	"context"
	"slices"
	"sync"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

// mostUploadsOfAnObject leave room for repeats beside a PUT that stalled. They count once against the quota, so
// without a bound one URL could fill the store.
const mostUploadsOfAnObject = 3

// ledger counts what is stored and what is arriving.
type ledger struct {
	limits Limits

	mu         sync.Mutex
	executions map[permit.Execution]*account
	namespaces map[string]usage
	total      usage
	listings   map[*listing]bool
	waiters    map[permit.Execution][]*waiter
}

// account is an execution's part of the ledger.
type account struct {
	objects map[string]object
	usage
}

type object struct {
	stored  bool
	size    int64
	uploads []*upload
}

// upload is a PUT in flight.
type upload struct {
	size  int64
	cut   context.CancelCauseFunc
	ended chan struct{}
}

func newLedger(limits Limits) *ledger {
	return &ledger{
		limits: limits, executions: map[permit.Execution]*account{}, namespaces: map[string]usage{},
		listings: map[*listing]bool{}, waiters: map[permit.Execution][]*waiter{},
	}
}

// account returns an empty one for an execution that has none. Like set, it needs the lock.
func (l *ledger) account(execution permit.Execution) *account {
	if a := l.executions[execution]; a != nil {
		return a
	}
	return &account{objects: map[string]object{}}
}

func (l *ledger) get(k key) object { return l.account(k.Execution).objects[k.name] }

// set is the only change to an object, so that the sums follow.
func (l *ledger) set(k key, o object) {
	a := l.account(k.Execution)
	change := o.usage().minus(a.objects[k.name].usage())
	a.objects[k.name], a.usage = o, a.plus(change)
	l.executions[k.Execution], l.namespaces[k.Namespace], l.total = a, l.namespaces[k.Namespace].plus(change), l.total.plus(change)
	if o.usage().objects == 0 {
		delete(a.objects, k.name)
	}
	if len(a.objects) == 0 {
		delete(l.executions, k.Execution)
	}
	if l.namespaces[k.Namespace].objects == 0 {
		delete(l.namespaces, k.Namespace)
	}
}

// begin reserves room for an upload, which end must follow.
func (l *ledger) begin(k key, u *upload, quota int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.get(k)
	if len(before.uploads) >= mostUploadsOfAnObject {
		return errRepeated
	}
	after := before
	after.uploads = append(slices.Clone(before.uploads), u)
	if err := l.fits(k.Namespace, after.usage().minus(before.usage()), quota); err != nil {
		return err
	}
	l.set(k, after)
	return nil
}

func (l *ledger) end(k key, u *upload, stored bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	o := l.get(k)
	o.uploads = slices.DeleteFunc(slices.Clone(o.uploads), func(other *upload) bool { return other == u })
	if stored {
		o.stored, o.size = true, u.size
		l.outdateListings(k)
	}
	l.set(k, o)
	close(u.ended)
	l.wake(k.Execution)
}

func (l *ledger) removed(k key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.set(k, object{uploads: l.get(k).uploads})
	l.outdateListings(k)
}

// couldHold says whether an execution could come to hold so many bytes in all.
func (l *ledger) couldHold(execution permit.Execution, size, quota int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	lacking := size - l.account(execution).claimed
	return l.fits(execution.Namespace, usage{claimed: lacking, occupied: lacking}, quota)
}

func (l *ledger) uploads(execution permit.Execution) (all []*upload) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, o := range l.account(execution).objects {
		all = append(all, o.uploads...)
	}
	return all
}

func (l *ledger) totals() usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total
}
