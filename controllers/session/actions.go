package session

import (
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/queue"
	"github.com/toolcell/toolcell/internal/manager/start"
)

// An action is the one thing to do next for a session. They are listed in the order in which a session meets them.
type action interface{ isAction() }

type (
	// confirm asks for a snapshot from the API server, since what comes next must not rest on the cache.
	confirm struct{}
	// takeStep brings the session nearer to a Pod.
	takeStep struct{ start.Step }
	// commit stores the status that names the runner, and then offers it the session.
	commit struct{ status v1alpha1.ToolSessionStatus }
	// renew tells the runner the session's lifetime, with a new grant if one is due.
	renew struct{ withGrant bool }
	// fitPod lowers a warm Pod's deadline, and protects it from autoscalers.
	fitPod struct{}
	// end stores the final status.
	end struct{ status v1alpha1.ToolSessionStatus }
	// wait ends the reconcile until something happens, or until a time.
	wait struct {
		until  time.Time
		status v1alpha1.ToolSessionStatus
		// want is for the Pod's link, if it should have one.
		want *link.Want
		// stage is for the queue. Waiting leaves its place as it is.
		stage queue.Stage
	}
	// release frees all that an ended or deleted session held, and deletes one that has expired.
	release struct {
		until   time.Time
		expired bool
	}
)

func (confirm) isAction()  {}
func (takeStep) isAction() {}
func (commit) isAction()   {}
func (renew) isAction()    {}
func (fitPod) isAction()   {}
func (end) isAction()      {}
func (wait) isAction()     {}
func (release) isAction()  {}
