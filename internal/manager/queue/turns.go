package queue

import (
	"cmp"
	"maps"
)

// advance hands out all that is free. Those who were admitted earlier come before those who wait.
func (q *Queue) advance() {
	for {
		for _, n := range q.namespaces {
			q.letCreate(n)
		}
		if !q.retryOne() && !q.admitOne() {
			break
		}
	}
	maps.DeleteFunc(q.namespaces, func(_ string, n *namespace) bool { return n.count == [stages]int{} && len(n.pools) == 0 })
}

// starting counts the cluster's starts that are taken.
func (q *Queue) starting() int { return q.count[Starting] + q.poolStarting }

func (q *Queue) wakeExecution(e *entry) {
	if q.caller != e {
		q.wakeHolder(e.Key)
	}
}

// admitOne gives a free start to the namespace whose turn it is.
func (q *Queue) admitOne() bool {
	var next *namespace
	var nextName string
	for name, n := range q.namespaces {
		if len(n.waiting) > 0 && !n.waiting[0].joined() && !n.waiting[0].askedToJoin {
			n.waiting[0].askedToJoin = true
			q.wakeExecution(n.waiting[0])
		}
		if !q.firstMayStart(n) && n.neediestPool() == nil {
			continue
		}
		if next == nil || cmp.Or(cmp.Compare(n.starting(), next.starting()), cmp.Compare(n.lastServed, next.lastServed), cmp.Compare(name, nextName)) < 0 {
			next, nextName = n, name
		}
	}
	if next == nil || q.starting() >= q.maxStarting {
		return false
	}
	q.ticks++
	next.lastServed = q.ticks
	if q.firstMayStart(next) {
		q.move(next.waiting[0], Starting, true)
	} else {
		q.grantPoolStart(next.neediestPool())
	}
	return true
}

func (q *Queue) firstMayStart(n *namespace) bool {
	return len(n.waiting) > 0 && n.hasPlaceFor(n.waiting[0]) && n.count[Starting]+n.count[Stuck] < q.maxStarting
}

// letCreate tells a namespace's admitted executions to create their Pods, unless one like theirs was refused.
func (q *Queue) letCreate(n *namespace) {
	olderStillToTry := false
	for _, e := range n.admitted {
		refused := n.refusals[e.needs.Shape]
		switch {
		case e.mayCreate || !e.joined():
		case refused != nil:
			if e.stage != Stuck {
				q.setStage(e, Stuck)
				q.wakeExecution(e) // Its status should say why it waits.
			}
			if !refused.roomSince {
				continue
			}
		case e.needs.InOrder && olderStillToTry:
		case e.stage == Starting || q.starting() < q.maxStarting:
			q.allowCreate(n, e)
		}
		olderStillToTry = true
	}
	maps.DeleteFunc(n.refusals, func(shape string, _ *refusal) bool { return n.oldestOfShape(shape) == nil })
}

func (q *Queue) allowCreate(n *namespace, e *entry) {
	q.setStage(e, Starting)
	e.mayCreate, e.roomsSeen = true, n.rooms
	q.wakeExecution(e)
}

// setStage is for an admitted entry, which keeps its place in that line.
func (q *Queue) setStage(e *entry, stage Stage) {
	n := q.namespaces[e.Key.Namespace]
	q.count[e.stage]--
	n.count[e.stage]--
	e.stage = stage
	q.count[stage]++
	n.count[stage]++
}
