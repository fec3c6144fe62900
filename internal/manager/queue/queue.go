// Package queue decides when an execution may have a Pod.
//
// It bounds the Pods that are starting across the cluster, and each namespace's executions that hold one. Within a
// namespace the oldest goes first; between namespaces, the one with the fewest starting. It lives in memory, and a
// new leader rebuilds it from the executions and Pods that exist.
package queue

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Stage is what an execution takes up.
type Stage int

const (
	// Waiting takes up nothing.
	Waiting Stage = iota
	// Starting takes one of the cluster's starts.
	Starting
	// Stuck is a start that waits on something else, such as a quota. It counts against its own namespace's
	// starts alone, so that one namespace's trouble does not stall the others.
	Stuck
	// Running holds a Pod that has started.
	Running
	// claiming holds a place, while it tries for a warm Pod.
	claiming
	stages
)

// Unlimited is the MaxConcurrent of a namespace that no policy limits.
const Unlimited = 1 << 30

// Ticket identifies an execution.
type Ticket struct {
	Key     types.NamespacedName
	UID     types.UID
	Created time.Time
	// Rule names what sets maxConcurrent, for the message of an execution that waits.
	Rule string
}

type entry struct {
	Ticket
	arrival int64 // orders those created in the same second
	stage   Stage
}

func compare(a, b *entry) int {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.arrival, b.arrival))
}

type namespace struct {
	waiting []*entry // oldest first
	count   [stages]int
	// maxConcurrent is 0, which admits nobody, until an execution brings the policies' value.
	maxConcurrent int
	lastServed    int64
}

func (n *namespace) active() int {
	return n.count[Starting] + n.count[Stuck] + n.count[Running] + n.count[claiming]
}

// Queue is safe for concurrent use.
type Queue struct {
	maxStarting int
	wake        func(types.NamespacedName)

	mu         sync.Mutex
	entries    map[types.NamespacedName]*entry
	namespaces map[string]*namespace
	count      [stages]int
	ticks      int64
}

// New returns a queue that calls wake, which must not block, when a waiting execution's turn has come.
func New(maxStarting int, wake func(types.NamespacedName)) *Queue {
	return &Queue{maxStarting: maxStarting, wake: wake, entries: map[types.NamespacedName]*entry{}, namespaces: map[string]*namespace{}}
}

// Admit says whether the execution may start a Pod. If not, it joins the queue, and why says what it waits for.
func (q *Queue) Admit(t Ticket, maxConcurrent int) (admitted bool, why string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e, n := q.enter(t)
	n.maxConcurrent = maxConcurrent
	if e.stage == claiming {
		q.move(e, Waiting)
	}
	q.dispatch(e)
	switch {
	case e.stage != Waiting:
		return true, ""
	case n.active() >= maxConcurrent:
		return false, fmt.Sprintf("waiting for its turn: %s lets this namespace run %d executions at once", cmp.Or(t.Rule, "a ToolPolicy"), maxConcurrent)
	}
	return false, fmt.Sprintf("waiting for its turn: the manager starts %d Pods at once (--max-starting)", q.maxStarting)
}

// Skip says whether the execution may take a Pod that has already started. That needs none of the cluster's starts,
// only a place among the namespace's executions that no older one is waiting for.
func (q *Queue) Skip(t Ticket, maxConcurrent int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	e, n := q.enter(t)
	n.maxConcurrent = maxConcurrent
	if e.stage != Waiting {
		return true
	}
	if ahead, _ := slices.BinarySearchFunc(n.waiting, e, compare); n.active()+ahead >= maxConcurrent {
		return false
	}
	q.move(e, claiming)
	return true
}

// Set records the stage that an execution was seen in.
func (q *Queue) Set(t Ticket, stage Stage) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e, _ := q.enter(t)
	q.move(e, stage)
	q.dispatch(nil)
}

// Leave frees what an execution took up.
func (q *Queue) Leave(key types.NamespacedName) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.entries[key]
	if e == nil {
		return
	}
	q.tally(e, -1)
	delete(q.entries, key)
	if q.namespaces[key.Namespace].count == [stages]int{} {
		delete(q.namespaces, key.Namespace)
	}
	q.dispatch(nil)
}

// Count is the number of executions in a stage.
func (q *Queue) Count(stage Stage) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.count[stage]
}

func (q *Queue) enter(t Ticket) (*entry, *namespace) {
	if q.namespaces[t.Key.Namespace] == nil {
		// It joins the back of the round, or namespaces that keep emptying would starve one that never does.
		q.namespaces[t.Key.Namespace] = &namespace{lastServed: q.ticks}
	}
	e := q.entries[t.Key]
	if e != nil && e.UID != t.UID {
		q.tally(e, -1) // A namesake inherits no place.
		e = nil
	}
	if e == nil {
		q.ticks++
		e = &entry{Ticket: t, arrival: q.ticks}
		q.entries[t.Key] = e
		q.tally(e, +1)
	}
	return e, q.namespaces[t.Key.Namespace]
}

func (q *Queue) move(e *entry, stage Stage) {
	q.tally(e, -1)
	e.stage = stage
	q.tally(e, +1)
}

// tally adds an entry to its stage, or removes it.
func (q *Queue) tally(e *entry, change int) {
	n := q.namespaces[e.Key.Namespace]
	q.count[e.stage] += change
	n.count[e.stage] += change
	if e.stage != Waiting {
		return
	}
	i, _ := slices.BinarySearchFunc(n.waiting, e, compare)
	if change > 0 {
		n.waiting = slices.Insert(n.waiting, i, e)
	} else {
		n.waiting = slices.Delete(n.waiting, i, i+1)
	}
}

// dispatch hands out the free starts, and wakes each execution that gets one but the caller.
func (q *Queue) dispatch(caller *entry) {
	for q.count[Starting] < q.maxStarting {
		var next *namespace
		for _, n := range q.namespaces {
			eligible := len(n.waiting) > 0 && n.active() < n.maxConcurrent && n.count[Starting]+n.count[Stuck] < q.maxStarting
			if eligible && (next == nil || cmp.Or(
				cmp.Compare(n.count[Starting], next.count[Starting]),
				cmp.Compare(n.lastServed, next.lastServed),
				compare(n.waiting[0], next.waiting[0]),
			) < 0) {
				next = n
			}
		}
		if next == nil {
			return
		}
		e := next.waiting[0]
		q.ticks++
		next.lastServed = q.ticks
		q.move(e, Starting)
		if e != caller {
			q.wake(e.Key)
		}
	}
}
