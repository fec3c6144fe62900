package start

import (
	"time"

	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/queue"
)

// A Step is the one thing to do next for a holder that is not committed. Take carries out those that are not exported.
type Step interface{ isStep() }

type (
	// Confirm asks for a snapshot from the API server, since what comes next must not rest on the cache.
	Confirm struct{}
	// joinQueue tells the queue what the holder needs.
	joinQueue struct{}
	// claimPod takes the snapshot's warm Pod.
	claimPod struct{}
	// createPod starts a Pod for the holder alone.
	createPod struct{}
	// discardPod deletes a Pod that has had no job and is of no use.
	discardPod struct {
		// why, if set, is worth an Event.
		why string
	}
	// Commit says that the Pod is ready, in a confirmed snapshot.
	Commit struct{}
	// Refuse says that the holder will get no Pod.
	Refuse struct{ *plan.Failure }
	// Wait says that nothing can be done until something happens, or until a time.
	Wait struct {
		Until time.Time
		// The status should show Queued or Starting, if one is set.
		Queued   string
		Starting *plan.Failure
		// Want is for the Pod's link, if it should have one.
		Want *link.Want
		// Stage is for the queue. Waiting leaves its place as it is.
		Stage queue.Stage
	}
)

func (Confirm) isStep()    {}
func (joinQueue) isStep()  {}
func (claimPod) isStep()   {}
func (createPod) isStep()  {}
func (discardPod) isStep() {}
func (Commit) isStep()     {}
func (Refuse) isStep()     {}
func (Wait) isStep()       {}

// LeadsToCommit says that a commit is likely to be next, so that what it must read can be on its way during the step.
func LeadsToCommit(step Step) bool { return step == claimPod{} }
