package queue

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/internal/manager/plan"
)

// backlogDepth is how many executions must wait ahead of one for it to count as backlog.
const backlogDepth = 16

// Wake holds what a queue calls when a turn has come. No function may block, or call the queue.
type Wake struct{ Execution, Session, Tool func(types.NamespacedName) }

// Queue is safe for concurrent use.
type Queue struct {
	maxStarting int
	wake        Wake

	mu         sync.Mutex
	entries    map[types.NamespacedName]*entry
	namespaces map[string]*namespace
	count      [stages]int
	// poolStarting counts the starts that pools hold.
	poolStarting int
	ticks        int64
	// caller is the execution or the Tool that is asking at this moment, and so needs no wake.
	caller any

	nextRetry  time.Time
	retryTimer *time.Timer
}

// New returns a queue that lets maxStarting Pods start at once.
func New(maxStarting int, wake Wake) *Queue {
	return &Queue{maxStarting: maxStarting, wake: wake, entries: map[types.NamespacedName]*entry{}, namespaces: map[string]*namespace{}}
}

// change runs f under the lock, and then hands out whatever that has made free.
func (q *Queue) change(f func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	f()
	q.advance()
	q.caller = nil
}

// Arrive takes a place in line for a new execution. Called in the order of the watch, it orders those of one second.
func (q *Queue) Arrive(t Ticket) { q.change(func() { q.enter(t) }) }

// Withdraw gives up the place of an execution that has only arrived.
func (q *Queue) Withdraw(key types.NamespacedName) {
	q.change(func() {
		if e := q.entries[key]; e != nil && e.stage == Waiting && !e.joined() {
			q.remove(e)
		}
	})
}

// Join asks for a Pod for an execution that has none. admitted says that its status has an admission time, so that it
// never goes back to waiting. Any other does if its needs now leave it no place.
func (q *Queue) Join(t Ticket, needs Needs, admitted bool) {
	q.change(func() {
		e, n := q.enter(t)
		e.needs, q.caller = needs, e
		switch {
		case admitted && !e.needsPod:
			q.move(e, Stuck, true)
		case !admitted && (!e.needsPod || !n.hasPlaceFor(e)):
			q.move(e, Waiting, false)
		}
	})
}

// TakeWarm gives the execution a place for a Pod that has already started, if it may have one. That needs none of the
// cluster's starts.
func (q *Queue) TakeWarm(t Ticket) (taken bool) {
	q.change(func() {
		e, n := q.enter(t)
		if taken = n.mayTakeWarm(e); taken {
			q.move(e, Running, false)
		}
	})
	return taken
}

// Set records the stage of an execution that has a Pod.
func (q *Queue) Set(t Ticket, stage Stage) {
	q.change(func() {
		e, _ := q.enter(t)
		q.move(e, stage, false)
	})
}

// Leave frees what an execution took up.
func (q *Queue) Leave(key types.NamespacedName) {
	q.change(func() {
		e := q.entries[key]
		if e == nil {
			return
		}
		q.remove(e)
		// With every start taken, its place is still of use to one that can have a warm Pod.
		if n := q.namespaces[key.Namespace]; e.stage != Waiting && len(n.waiting) > 0 && n.waiting[0].needs.Pool != "" {
			q.wakeHolder(n.waiting[0].Key)
		}
	})
}

// Place is how an execution stands in the queue.
type Place struct {
	// Needs are those that it last joined with.
	Needs Needs
	// HasPod says that the queue takes it to have one.
	HasPod bool
	// MayTakeWarm and MayCreate say in which ways it may get one now.
	MayTakeWarm, MayCreate bool
	// Refusal is why the API server would refuse its Pod, going by the last attempt at one like it.
	Refusal *plan.Failure
	// Why says what a waiting execution waits for. It is empty if that is only for an older one to join.
	Why string
}

// Place is the zero value for an execution that is not in the queue.
func (q *Queue) Place(t Ticket) Place {
	q.mu.Lock()
	defer q.mu.Unlock()
	e, n := q.entries[t.Key], q.namespaces[t.Key.Namespace]
	if e == nil || e.UID != t.UID {
		return Place{}
	}
	place := Place{Needs: e.needs, HasPod: e.stage != Waiting && !e.needsPod, MayTakeWarm: n.mayTakeWarm(e), MayCreate: e.mayCreate}
	switch ahead := n.waiting.ahead(e); {
	case e.needsPod && n.refusals[e.needs.Shape] != nil:
		place.Refusal = &n.refusals[e.needs.Shape].Failure
	case e.stage != Waiting:
	case !n.hasPlaceFor(e) && isSessions(t.Key.Namespace):
		place.Why = fmt.Sprintf("waiting for its turn: %s lets this namespace keep %d sessions open; close one", e.needs.Rule, e.needs.MaxConcurrent)
	case !n.hasPlaceFor(e):
		place.Why = fmt.Sprintf("waiting for its turn: %s lets this namespace run %d executions at once", cmp.Or(e.needs.Rule, "a ToolPolicy"), e.needs.MaxConcurrent)
	case max(q.starting(), n.count[Starting]+n.count[Stuck])+ahead >= q.maxStarting:
		place.Why = fmt.Sprintf("waiting for its turn: the manager starts %d Pods at once (--max-starting)", q.maxStarting)
	}
	return place
}

// Holds says whether an execution is in the queue, and whether so many wait ahead of it that work on it can wait too.
func (q *Queue) Holds(key types.NamespacedName) (inQueue, inBacklog bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.entries[key]
	return e != nil, e != nil && e.stage == Waiting && q.namespaces[key.Namespace].waiting.ahead(e) >= backlogDepth
}

// Count is the number of executions in a stage.
func (q *Queue) Count(stage Stage) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.count[stage] - q.countSessions(stage)
}

func (q *Queue) namespace(name string) *namespace {
	if q.namespaces[name] == nil {
		// It joins the back of the round, or namespaces that keep emptying would starve one that never does.
		q.namespaces[name] = &namespace{lastServed: q.ticks, pools: map[string]*poolStarts{}, refusals: map[string]*refusal{}}
	}
	return q.namespaces[name]
}

func (q *Queue) enter(t Ticket) (*entry, *namespace) {
	n, e := q.namespace(t.Key.Namespace), q.entries[t.Key]
	if e != nil && e.UID != t.UID {
		q.remove(e) // A namesake inherits no place.
		e = nil
	}
	if e == nil {
		q.ticks++
		e = &entry{Ticket: t, arrival: q.ticks}
		q.entries[t.Key] = e
		q.tally(e, +1)
	}
	return e, n
}

func (q *Queue) remove(e *entry) {
	q.tally(e, -1)
	delete(q.entries, e.Key)
}

func (q *Queue) move(e *entry, stage Stage, needsPod bool) {
	q.tally(e, -1)
	e.stage, e.needsPod, e.mayCreate = stage, needsPod, false
	q.tally(e, +1)
}

// tally adds an entry to its stage and its line, or removes it.
func (q *Queue) tally(e *entry, change int) {
	n := q.namespaces[e.Key.Namespace]
	q.count[e.stage] += change
	n.count[e.stage] += change
	in := &n.waiting
	if e.needsPod {
		in = &n.admitted
	} else if e.stage != Waiting {
		return
	}
	if change > 0 {
		in.add(e)
	} else {
		in.remove(e)
	}
}
