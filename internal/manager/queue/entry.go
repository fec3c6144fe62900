package queue

import (
	"cmp"
	"slices"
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
	stages
)

// Unlimited is the MaxConcurrent of a namespace that no policy limits.
const Unlimited = 1 << 30

// Ticket identifies an execution.
type Ticket struct {
	Key     types.NamespacedName
	UID     types.UID
	Created time.Time
}

// Needs are what the queue must know of an execution's plan. They are zero until it has joined.
type Needs struct {
	// MaxConcurrent is the namespace's limit, and Rule names what sets it.
	MaxConcurrent int
	Rule          string
	// Pool is the name of the Tool whose warm Pods would do, if it keeps any.
	Pool string
	// Shape is the same for Pods that the API server would refuse alike.
	Shape string
	// InOrder has the Pod created only after those of older executions, as it must be where a quota may run out.
	InOrder bool
}

type entry struct {
	Ticket
	needs Needs
	// arrival orders those created in the same second.
	arrival int64
	stage   Stage
	// needsPod says that the entry has been admitted, and has no Pod yet.
	needsPod bool
	// mayCreate says that it is to create its Pod now, and roomsSeen is its namespace's count of rooms at that moment.
	mayCreate bool
	roomsSeen int
	// askedToJoin says that it has been woken because others wait behind it.
	askedToJoin bool
}

func (e *entry) joined() bool { return e.needs != Needs{} }

func byAge(a, b *entry) int {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.arrival, b.arrival))
}

// line holds entries, oldest first.
type line []*entry

// ahead counts the entries that are older than e.
func (l line) ahead(e *entry) int {
	i, _ := slices.BinarySearchFunc(l, e, byAge)
	return i
}

func (l *line) add(e *entry) { *l = slices.Insert(*l, l.ahead(e), e) }

func (l *line) remove(e *entry) {
	i := l.ahead(e)
	*l = slices.Delete(*l, i, i+1)
}

type namespace struct {
	// waiting have yet to be admitted, and admitted have yet to get their Pods.
	waiting, admitted line
	count             [stages]int
	lastServed        int64

	pools    map[string]*poolStarts // by Tool
	refusals map[string]*refusal    // by shape
	// rooms counts the times that a quota may have gained room.
	rooms int
}

// active counts the executions that take up a place under maxConcurrent.
func (n *namespace) active() int { return n.count[Starting] + n.count[Stuck] + n.count[Running] }

// hasPlaceFor says whether maxConcurrent leaves an entry that has no Pod a place, once the older ones have theirs.
func (n *namespace) hasPlaceFor(e *entry) bool {
	if e.needsPod {
		return n.active()-len(n.admitted)+n.admitted.ahead(e) < e.needs.MaxConcurrent
	}
	return n.active()+n.waiting.ahead(e) < e.needs.MaxConcurrent
}

func (n *namespace) mayTakeWarm(e *entry) bool {
	return e.needs.Pool != "" && (e.needsPod || (e.stage == Waiting && n.hasPlaceFor(e)))
}
