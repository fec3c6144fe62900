package execution

import (
	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/manager/start"
)

// decide is the life of an execution, from its last stage to its first. It does no I/O.
func decide(s snapshot) action {
	switch {
	case s.execution == nil:
		return release{}
	case s.finished():
		return expireAfterTTL(s)
	case s.committed():
		return awaitResult(s)
	case s.cancelled():
		return neverRan(s, result.Cancelled())
	case s.Refusal != nil:
		return onceConfirmed(s, neverRan(s, s.Refusal))
	case s.unchecked() && s.Plan != nil && (s.Pod == nil || s.inSession()):
		// A call is checked before it waits, so that a mistake is not told an hour later.
		return confirm{}
	case s.awaitsUploads():
		return awaitUploads(s)
	case s.awaited != "":
		return waitOutsideQueue(s, "waiting for execution "+s.awaited+", named in filesFrom, to finish")
	case s.inSession():
		return takeTurn(s)
	default:
		return getPod(s)
	}
}

func onceConfirmed(s snapshot, next action) action {
	if !s.Confirmed {
		return confirm{}
	}
	return next
}

func neverRan(s snapshot, failure *plan.Failure) action {
	return finish{result.NeverRan(s.status(), *failure, s.Now)}
}

// waitOutsideQueue is for a wait that no Pod would end.
func waitOutsideQueue(s snapshot, why string) action {
	switch {
	case s.Reached(s.Deadline()):
		return neverRan(s, s.TimedOut())
	case s.Admitted != nil:
		// Its source was replaced by a namesake, and an execution that has left the queue does not go back.
		return wait{status: s.status(), until: s.Deadline(), outsideQueue: true}
	}
	return wait{status: result.Queued(s.status(), why, s.Now), until: s.Deadline(), outsideQueue: true}
}

// getPod takes an execution to a Pod of its own, and commits to that.
func getPod(s snapshot) action {
	switch step := start.Decide(s.Snapshot).(type) {
	case start.Confirm:
		return confirm{}
	case start.Refuse:
		return neverRan(s, step.Failure)
	case start.Commit:
		return commitTo(s, s.Receipt(s.inputSum, s.job))
	case start.Wait:
		status := s.status()
		if step.Queued != "" {
			status = result.Queued(status, step.Queued, s.Now)
		} else if step.Starting != nil {
			status = result.Starting(status, *step.Starting, s.AdmissionTime(), s.Now)
		}
		return wait{status: status, until: step.Until, want: step.Want, stage: step.Stage}
	default:
		return takeStep{step}
	}
}

func commitTo(s snapshot, receipt *v1alpha1.Receipt) action {
	return commit{result.Committed(s.status(), receipt, s.Plan.Terms(), s.AdmissionTime(), s.Now)}
}

// takeTurn commits a call to its session's runner. While that Pod is in trouble the call waits: the session's own
// controller ends the session if need be, and the call then hears why.
func takeTurn(s snapshot) action {
	name := s.session.Name
	switch {
	case s.session.Status.Phase != v1alpha1.SessionReady:
		return waitOutsideQueue(s, "waiting for session "+name+" to be ready")
	case !s.hasTurn:
		return waitOutsideQueue(s, "waiting for its turn in session "+name)
	case s.Pod == nil || sandboxpod.Stopped(s.Pod, s.Plan) != nil || s.Network.Opening != "",
		!s.Link.Responsive || s.Link.Restarted || s.Link.Instance != s.session.Status.Receipt.RunnerInstance:
		return waitOutsideQueue(s, "waiting for the Pod of session "+name+" to answer")
	case !s.Confirmed:
		return confirm{}
	}
	receipt := s.Receipt(s.inputSum, s.job)
	receipt.Start, receipt.SessionUID, receipt.Keep = v1alpha1.StartSession, string(s.session.UID), s.Plan.Session.Keep
	return commitTo(s, receipt)
}

func expireAfterTTL(s snapshot) action {
	until, expired := s.Expiry(s.execution.Spec.TTLSecondsAfterFinished, s.status().CompletionTime)
	return release{until: until, expired: expired}
}
