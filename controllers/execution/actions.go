package execution

import (
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/queue"
	"github.com/toolcell/toolcell/internal/manager/start"
	"github.com/toolcell/toolcell/internal/manager/transfer"
)

// An action is the one thing to do next for an execution. They are listed in the order in which a call meets them.
type action interface{ isAction() }

type (
	// confirm asks for a snapshot from the API server, since what comes next must not rest on the cache.
	confirm struct{}
	// takeStep brings the execution nearer to a Pod.
	takeStep struct{ start.Step }
	// commit stores the status that names the runner, and then offers it the job.
	commit struct{ status v1alpha1.ToolExecutionStatus }
	// fitPod lowers a warm Pod's deadline, and protects it from autoscalers, for a call that turns out to last.
	fitPod struct{}
	// finish stores the final status.
	finish struct{ status v1alpha1.ToolExecutionStatus }

	// wait ends the reconcile until something happens, or until a time. The zero time sets no alarm.
	wait struct {
		until time.Time
		// status shows what the execution waits for.
		status v1alpha1.ToolExecutionStatus
		// want is for the Pod's link, if it should have one.
		want *link.Want
		// transfer is for its large files, if any should start to move.
		transfer *transfer.Want
		// stage is for the queue. Waiting leaves its place as it is, and outsideQueue gives it up.
		stage        queue.Stage
		outsideQueue bool
	}

	// release frees all that a finished or deleted execution held, and deletes one that has expired.
	release struct {
		until   time.Time
		expired bool
	}
)

func (confirm) isAction()  {}
func (takeStep) isAction() {}
func (commit) isAction()   {}
func (fitPod) isAction()   {}
func (finish) isAction()   {}
func (wait) isAction()     {}
func (release) isAction()  {}
