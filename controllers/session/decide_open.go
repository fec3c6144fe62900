package session

import (
	"cmp"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/queue"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/manager/start"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const (
	// answerGrace is how long the runner has to confirm an end, or its log to be read.
	answerGrace = 15 * time.Second
	// silenceLimit is how long a runner may be out of reach before its session is given up. It outlasts a restart of the
	// kubelet or the API server, since the state cannot be had again.
	silenceLimit = 5 * time.Minute
	// countInterval is the least time between two writes that only count calls.
	countInterval = 2 * time.Second
)

// hold sees a committed session to its end.
func hold(s snapshot) action {
	switch job := s.Link.Job; {
	case job.End != nil:
		return endAs(s, result.SessionFailure(s.Plan, wire.Stop{Cause: job.End.Cause, Detail: job.End.Detail}))
	case job.Busy:
		return endAs(s, plan.Fail(v1alpha1.ReasonPodRejected, "the runner of Pod %s had been sent another job; "+
			"open another session, and find who else attaches to sandbox Pods", s.status().Receipt.PodName))
	case s.Pod == nil:
		return endAs(s, plan.Fail(v1alpha1.ReasonLost, "its Pod is gone"))
	}
	if stopped := whyStopped(s); stopped != nil {
		return endOnceLogIsRead(s, stopped)
	}
	if why := whyToEnd(s); why.Cause != "" {
		return tellToEnd(s, why)
	}
	return keepOpen(s)
}

// whyStopped is nil while the runner may be alive.
func whyStopped(s snapshot) *plan.Failure {
	if s.Link.Restarted {
		return plan.Fail(v1alpha1.ReasonLost, "its container was restarted")
	}
	if stopped := sandboxpod.Stopped(s.Pod, s.Plan); stopped != nil {
		return &plan.Failure{Reason: stopped.Reason, Message: cmp.Or(stopped.Cause, stopped.Message)}
	}
	return nil
}

// endOnceLogIsRead gives the runner's own last word a chance, as when it ended an idle session with no manager there.
func endOnceLogIsRead(s snapshot, stopped *plan.Failure) action {
	giveUpAt := cmp.Or(s.Link.Job.LogAsked, s.Now).Add(answerGrace)
	if s.Link.Job.LogRead == link.ContainerStopped || s.Reached(giveUpAt) {
		return endAs(s, stopped)
	}
	return waitFor(s, s.status(), link.JobWant{ReadLog: link.ContainerStopped}, giveUpAt)
}

// whyToEnd has no cause while the session may go on.
func whyToEnd(s snapshot) wire.Stop {
	switch {
	case !s.Link.Job.Cancelled.IsZero():
		return s.Link.Job.CancelledFor
	case s.closed():
		return wire.Stop{Cause: wire.Closed}
	case s.Network.Opening != "":
		return wire.Stop{Cause: wire.Unsealed, Detail: s.Network.Opening}
	case s.Refusal != nil && s.Plan.Network.ReachesHosts():
		// Without hosts, it is enough that its calls are refused. With them, a background process would go on.
		return wire.Stop{Cause: wire.Forbidden, Detail: s.Refusal.Message}
	case s.Reached(s.expiry().Add(start.Rounding)):
		return wire.Stop{Cause: wire.Expired}
	}
	return wire.Stop{}
}

func (s snapshot) expiry() time.Time { return s.session.Status.StartTime.Add(s.lifetime) }

func tellToEnd(s snapshot, why wire.Stop) action {
	told := s.Link.Job.Cancelled
	if told.IsZero() && !s.closed() && !s.Confirmed {
		// No state is given up for a policy or a lifetime that was changed a moment ago.
		return confirm{}
	}
	giveUpAt := cmp.Or(told, s.Now).Add(answerGrace)
	if s.Reached(giveUpAt) {
		return endAs(s, result.SessionFailure(s.Plan, why))
	}
	return waitFor(s, s.status(), link.JobWant{Cancel: true, Why: why}, giveUpAt)
}

func keepOpen(s snapshot) action {
	status, runner := s.status(), s.Link.Session
	again := s.expiry().Add(start.Rounding)
	if since := s.Link.UnresponsiveSince; !since.IsZero() {
		if s.Reached(since.Add(silenceLimit)) {
			return endAs(s, plan.Fail(v1alpha1.ReasonLost, "its Pod on node %s has not answered for %v", s.Pod.Spec.NodeName, silenceLimit))
		}
		again = start.Earliest(again, since.Add(silenceLimit))
	}
	grantDue := s.grantDue()
	switch renewal := s.Link.Renewal; {
	case !grantDue.IsZero() && s.Reached(grantDue) && !s.Confirmed:
		return confirm{}
	case !grantDue.IsZero() && s.Reached(grantDue):
		return renew{withGrant: true}
	case renewal == nil || renewal.LifetimeMillis != s.lifetime.Milliseconds():
		return renew{}
	}
	again = start.Earliest(again, grantDue)

	var job link.JobWant
	switch {
	case status.Phase == v1alpha1.SessionReady && runner == nil:
		// A new leader has yet to hear from the runner.
	case runner != nil && runner.Open && (s.Plan.Network == nil || runner.GrantExpires > 0):
		status = result.SessionReady(status, s.expiry(), s.cut, s.Now)
		if due := s.writtenAt.Add(countInterval); s.Reached(due) {
			status.Calls = max(status.Calls, runner.Calls)
		} else if runner.Calls > status.Calls {
			again = start.Earliest(again, due)
		}
	case s.Reached(s.Deadline()):
		return endAs(s, s.TimedOut())
	default:
		if again = start.Earliest(again, s.Deadline()); s.RunnerLacksJob(status.Receipt) {
			job.Offer = s.Plan.SessionJob(s.lifetime)
		}
	}
	// After the write that callers wait for.
	if s.status().Phase == v1alpha1.SessionReady && !sandboxpod.FitsItsHolder(s.Pod) {
		due := s.Attempts.TriedFittingAt.Add(start.FitRetry)
		if s.Reached(due) {
			return fitPod{}
		}
		again = start.Earliest(again, due)
	}
	return waitFor(s, status, job, again)
}

// grantDue is when the next grant is to be signed, or the zero time if the session needs none or can have none.
func (s snapshot) grantDue() time.Time {
	switch {
	case s.Plan.Network == nil || s.allowed == nil || s.Network.KeyProblem != "":
		return time.Time{}
	case s.Link.Renewal == nil || s.Link.Renewal.GrantExpires == 0:
		return s.Now
	}
	// From then on, a call that starts could outlast it.
	return time.Unix(s.Link.Renewal.GrantExpires, 0).Add(-s.Plan.Timeout() - plan.GrantSlack)
}

func waitFor(s snapshot, status v1alpha1.ToolSessionStatus, job link.JobWant, again time.Time) action {
	job.ID = s.JobID()
	return wait{status: status, want: &link.Want{Instance: status.Receipt.RunnerInstance, Job: job}, stage: queue.Running, until: again}
}
