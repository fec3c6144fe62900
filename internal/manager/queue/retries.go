package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
)

const (
	// retryGap is the least time between two retries that fail, in the whole cluster. A retry takes up to six requests.
	retryGap = time.Second / 3
	// quotaRecheck is how long a quota's refusal stands if no event says that it has gained room.
	quotaRecheck = 30 * time.Second
	// Nothing announces the end of any other refusal, so those are retried at growing intervals.
	firstBackoff, longestBackoff = 250 * time.Millisecond, 5 * time.Second
)

// refusal stands for every Pod of one shape in a namespace. Only the oldest execution that needs one tries again.
type refusal struct {
	plan.Failure
	retryAt time.Time
	backoff time.Duration
	// roomSince says that a quota may have gained room since the attempt.
	roomSince bool
}

func (r *refusal) byQuota() bool { return r.Reason == v1alpha1.ReasonQuotaExceeded }

// rank puts last the retries that are made only in case an event was missed.
func (r *refusal) rank() int {
	if r.byQuota() && !r.roomSince {
		return 1
	}
	return 0
}

func (r *refusal) noteRoom() {
	if r.byQuota() && !r.roomSince {
		r.roomSince, r.retryAt = true, time.Now()
	}
}

// Created records that an execution's Pod was created, which ends the refusal of its shape.
func (q *Queue) Created(t Ticket) {
	q.change(func() {
		e, n := q.enter(t)
		if n.refusals[e.needs.Shape] != nil {
			delete(n.refusals, e.needs.Shape)
			q.nextRetry = time.Time{}
		}
		q.move(e, Starting, false)
	})
}

// Refused records that the API server would not create an execution's Pod for now.
func (q *Queue) Refused(t Ticket, why plan.Failure) {
	q.change(func() {
		e, n := q.enter(t)
		r := &refusal{Failure: why, backoff: firstBackoff}
		if earlier := n.refusals[e.needs.Shape]; earlier != nil {
			r.backoff = min(2*earlier.backoff, longestBackoff)
		}
		if r.retryAt = time.Now().Add(r.backoff); r.byQuota() {
			r.retryAt = time.Now().Add(quotaRecheck)
		}
		if e.roomsSeen != n.rooms {
			r.noteRoom()
		}
		n.refusals[e.needs.Shape], q.caller = r, e
		q.move(e, Stuck, true)
	})
}

// RoomAppeared says that a ResourceQuota of a namespace may have gained room.
func (q *Queue) RoomAppeared(namespace string) {
	q.change(func() {
		for _, n := range q.withSessions(namespace) {
			n.rooms++
			for _, r := range n.refusals {
				r.noteRoom()
			}
		}
	})
}

func (n *namespace) oldestOfShape(shape string) *entry {
	if i := slices.IndexFunc(n.admitted, func(e *entry) bool { return e.needs.Shape == shape }); i >= 0 {
		return n.admitted[i]
	}
	return nil
}

// retry is an execution that could try again.
type retry struct {
	*entry
	refusal *refusal
}

// retries returns those of a namespace. Room goes to the oldest first, so none is younger than one that has yet to try it.
func (n *namespace) retries() (found []retry) {
	for _, e := range n.admitted {
		r := n.refusals[e.needs.Shape]
		if e.mayCreate && e.needs.InOrder {
			break
		}
		if r == nil || e.mayCreate || n.oldestOfShape(e.needs.Shape) != e {
			continue
		}
		if found = append(found, retry{e, r}); r.roomSince {
			break
		}
	}
	return found
}

// retryOne lets one execution try again if it is time, and otherwise sets the timer.
func (q *Queue) retryOne() bool {
	var all []retry
	for _, n := range q.namespaces {
		all = append(all, n.retries()...)
	}
	if len(all) == 0 || q.starting() >= q.maxStarting {
		return false
	}
	now := time.Now()
	soonest := slices.MinFunc(all, func(a, b retry) int { return a.refusal.retryAt.Compare(b.refusal.retryAt) })
	if wait := max(soonest.refusal.retryAt.Sub(now), q.nextRetry.Sub(now)); wait > 0 {
		q.advanceAfter(wait)
		return false
	}
	due := slices.DeleteFunc(all, func(r retry) bool { return r.refusal.retryAt.After(now) })
	next := slices.MinFunc(due, func(a, b retry) int {
		return cmp.Or(cmp.Compare(a.refusal.rank(), b.refusal.rank()), a.refusal.retryAt.Compare(b.refusal.retryAt), byAge(a.entry, b.entry))
	})
	q.nextRetry = now.Add(retryGap)
	q.allowCreate(q.namespaces[next.Key.Namespace], next.entry)
	return true
}

func (q *Queue) advanceAfter(wait time.Duration) {
	if q.retryTimer == nil {
		q.retryTimer = time.AfterFunc(wait, func() { q.change(func() {}) })
	} else {
		q.retryTimer.Reset(wait)
	}
}
