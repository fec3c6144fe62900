package start

import (
	"cmp"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

const (
	// recheckAfter is when to look again at a wait that should be over at once, and whose end no event may announce.
	recheckAfter = 500 * time.Millisecond
	// failedWriteRetry is when to try again to create or discard a Pod.
	failedWriteRetry = time.Second
)

// Decide does no I/O.
func Decide(s Snapshot) Step {
	failed, retryAt := s.Attempts.FailedWrite, s.Attempts.FailedWriteAt.Add(failedWriteRetry)
	switch {
	case s.Refusal != nil:
		return onceConfirmed(s, Refuse{s.Refusal})
	case failed != nil && (failed.Hopeless || !s.Reached(retryAt)):
		return awaitStart(s, failed, nil, retryAt)
	case s.Pod != nil:
		return commitWhenReady(s)
	default:
		return getPod(s)
	}
}

func onceConfirmed(s Snapshot, next Step) Step {
	if !s.Confirmed {
		return Confirm{}
	}
	return next
}

// getPod takes a holder through the queue, to a warm Pod or a new one.
func getPod(s Snapshot) Step {
	switch {
	case s.Reached(s.Deadline()):
		return Refuse{s.TimedOut()}
	case s.Place.Needs != s.Needs || s.Place.HasPod:
		return joinQueue{}
	case s.Warm != nil:
		return claimPod{}
	case s.Place.MayCreate:
		return onceConfirmed(s, createPod{})
	case s.Place.Refusal != nil:
		return Wait{Starting: s.Place.Refusal, Until: s.startDeadline()}
	case s.Admitted != nil:
		return Wait{Until: s.Deadline()}
	case s.Place.Why == "":
		return Wait{Until: s.Now.Add(recheckAfter)}
	default:
		return Wait{Queued: s.Place.Why, Until: s.Deadline()}
	}
}

// TimedOut describes a holder that has reached its Deadline.
func (s Snapshot) TimedOut() *plan.Failure {
	if s.Admitted != nil {
		return startTimedOut(s, s.Shown).Failure
	}
	queueTimeout, _ := sandboxpod.Timeouts(s.Holder)
	return plan.Fail(v1alpha1.ReasonQueueTimedOut, "still queued after %v (%s); retry, or raise queueTimeoutSeconds",
		queueTimeout, cmp.Or(s.Shown.Message, "no manager took it up"))
}

func startTimedOut(s Snapshot, obstacle plan.Failure) Refuse {
	reason := obstacle.Reason
	if reason == v1alpha1.ReasonStarting {
		reason = v1alpha1.ReasonStartTimedOut
	}
	_, startTimeout := sandboxpod.Timeouts(s.Holder)
	return Refuse{plan.Fail(reason, "not started after %v (raise startTimeoutSeconds to wait longer): %s", startTimeout, obstacle.Message)}
}
