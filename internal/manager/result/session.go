package result

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// SessionStatus is the other type that this package builds.
type SessionStatus = v1alpha1.ToolSessionStatus

// SessionQueued is the status of a session that waits its turn.
func SessionQueued(s SessionStatus, message string, now time.Time) SessionStatus {
	return describeSession(s, v1alpha1.SessionPending, v1alpha1.ReasonQueued, message, now)
}

// SessionStarting is as Starting. The Ready condition keeps the obstacle's reason.
func SessionStarting(s SessionStatus, obstacle plan.Failure, admitted, now time.Time) SessionStatus {
	s = describeSession(s, v1alpha1.SessionPending, v1alpha1.ReasonStarting, obstacle.Message, now)
	meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionReady).Reason = string(obstacle.Reason)
	s.AdmissionTime = stamp(admitted)
	return s
}

// SessionObstacle reads back what SessionStarting recorded.
func SessionObstacle(s SessionStatus) plan.Failure {
	return obstacleIn(s.Conditions, v1alpha1.ConditionReady, s.Message)
}

// SessionCommitted is the status that must be stored before the runner is sent the session. It takes no calls yet.
func SessionCommitted(s SessionStatus, receipt *v1alpha1.Receipt, terms string, admitted, now time.Time) SessionStatus {
	s = SessionStarting(s, *plan.Fail(v1alpha1.ReasonStarting, "waiting for Pod %s to open the session", receipt.PodName), admitted, now)
	s.Receipt, s.Terms, s.StartTime = receipt, terms, stamp(now)
	return s
}

// SessionReady is the status of a session that takes calls. cut, if set, is why it will not last as long as it asks.
func SessionReady(s SessionStatus, expiry time.Time, cut *plan.Failure, now time.Time) SessionStatus {
	message := "the session takes calls"
	if cut != nil {
		message += ", but not for all of its lifetimeSeconds: " + cut.Message
	}
	s.ExpiryTime = stamp(expiry)
	return describeSession(s, v1alpha1.SessionReady, v1alpha1.ReasonReady, message, now)
}

// SessionEnded is a session's final status. frames are those of its own job.
func SessionEnded(s SessionStatus, why plan.Failure, frames []wire.Frame, now time.Time) SessionStatus {
	if s.Phase == v1alpha1.SessionReady {
		why.Message += "; its state is gone"
	}
	traffic := addEgress(Status{}, frames)
	s.Egress, s.EgressOmitted, s.Terms, s.CompletionTime = traffic.Egress, traffic.EgressOmitted, "", stamp(now)
	return describeSession(s, v1alpha1.SessionEnded, why.Reason, why.Message, now)
}

func describeSession(s SessionStatus, phase v1alpha1.SessionPhase, reason v1alpha1.Reason, message string, now time.Time) SessionStatus {
	s.Phase, s.Reason, s.Message, s.Conditions = phase, reason, Message(message), slices.Clone(s.Conditions)
	for _, c := range []struct {
		kind string
		in   v1alpha1.SessionPhase
	}{{v1alpha1.ConditionReady, v1alpha1.SessionReady}, {v1alpha1.ConditionFinished, v1alpha1.SessionEnded}} {
		condition := metav1.Condition{Type: c.kind, Status: metav1.ConditionFalse, Reason: string(reason), LastTransitionTime: *stamp(now)}
		if phase == c.in {
			condition.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&s.Conditions, condition)
	}
	return s
}

// SessionFailure describes why a runner has ended its session, or has been told to.
func SessionFailure(p *plan.Plan, why wire.Stop) *plan.Failure {
	switch why.Cause {
	case wire.Closed, wire.Cancelled:
		return SessionClosed()
	case wire.Idle:
		return plan.Fail(v1alpha1.ReasonIdle, "no call ran for %d s, which is the session's idleSeconds", p.Session.IdleSeconds)
	case wire.Expired:
		return plan.Fail(v1alpha1.ReasonExpired, "%s", cmp.Or(why.Detail, "the session has reached the end of its lifetimeSeconds"))
	case wire.ResetFailed:
		return plan.Fail(v1alpha1.ReasonResetFailed, "the sandbox cannot be shown to be clean for the next call: %s", why.Detail)
	case wire.Unkillable:
		return plan.Fail(v1alpha1.ReasonKilled, "a process did not end when its call was stopped, as when another traces it, so all were killed")
	case wire.Forbidden:
		return plan.Fail(v1alpha1.ReasonPolicyDenied, "the session's network is no longer allowed: %s", why.Detail)
	case wire.NotWaiting:
		return PrestartFailure(p, wire.Readiness{Stop: why})
	}
	return cmp.Or(setupFailure(p, why), plan.Fail(v1alpha1.ReasonPodRejected, "the runner ended the session: %s %s", why.Cause, why.Detail))
}

// SessionClosed describes a session that was closed or deleted.
func SessionClosed() *plan.Failure { return plan.Fail(v1alpha1.ReasonClosed, "the session was closed") }

// CallAfterEnd describes a call whose session has ended, for a cause that is that session's own.
func CallAfterEnd(session string, why plan.Failure) *plan.Failure {
	return plan.Fail(v1alpha1.ReasonSessionEnded, "session %q has ended as %s: %s; open another", session, why.Reason, why.Message)
}

// noteLostState says what a call's session has lost, if anything.
func noteLostState(s Status, kernel wire.KernelLoss, sessionEnded bool) Status {
	s.SessionEnded, s.KernelRestarted = sessionEnded, kernel != ""
	note := ""
	switch {
	case sessionEnded && s.Reason != v1alpha1.ReasonSessionEnded:
		note = "the session has ended, and its state is gone"
	case kernel == wire.LostBeforeCall:
		note = "the kernel had died since the last cell, so this one ran without the earlier variables; the files are still there"
	case kernel != "":
		note = "the kernel is started again, so its variables are gone; the files are still there"
	default:
		return s
	}
	return withNotes(s, note)
}
