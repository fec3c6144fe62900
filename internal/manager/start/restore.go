package start

import (
	"slices"
	"strings"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/queue"
)

// Stored is a holder as a new leader finds it.
type Stored struct {
	Holder                 sandboxpod.Holder
	AwaitsCommit, Admitted bool
}

// Restore takes all holders of one kind. It gives each that is unfinished, or still has a Pod, its place in a new leader's queue.
func (st *Starter) Restore(kind string, holders []Stored) {
	slices.SortFunc(holders, func(a, b Stored) int { return strings.Compare(a.Holder.GetName(), b.Holder.GetName()) })
	havePods := map[string][]string{}
	for _, stored := range holders {
		namespace := stored.Holder.GetNamespace()
		if _, listed := havePods[namespace]; !listed {
			havePods[namespace] = st.Pods.Holders(namespace, kind)
		}
		_, hasPod := slices.BinarySearch(havePods[namespace], stored.Holder.GetName())
		switch ticket := TicketOf(stored.Holder); {
		case stored.AwaitsCommit && hasPod:
			st.Queue.Set(ticket, queue.Starting)
		case stored.AwaitsCommit && stored.Admitted:
			st.Queue.Join(ticket, queue.Needs{}, true)
		case stored.AwaitsCommit:
			st.Queue.Arrive(ticket)
		case hasPod:
			st.Queue.Set(ticket, queue.Running)
		}
	}
}
