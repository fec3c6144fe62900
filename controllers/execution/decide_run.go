package execution

import (
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/queue"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/manager/start"
	"github.com/toolcell/toolcell/internal/manager/transfer"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const (
	// runnerOverdueGrace is how long a result may be overdue before the manager looks for it in the container log.
	runnerOverdueGrace = 30 * time.Second
	// logGrace is how long it then waits, for that read or for the runner, before it gives the call up.
	logGrace = 15 * time.Second
	// shortCall is how long a call on a warm Pod runs before the Pod is fitted to it. The kubelet's work on that
	// would slow a shorter one down.
	shortCall = 250 * time.Millisecond
)

// awaitResult sees a committed execution to its end.
func awaitResult(s snapshot) action {
	run, job := s.run(), s.Link.Job
	interrupted := func(why *result.Interruption) action { return finish{run.Interrupted(*why, s.Now)} }

	switch opened := s.Network.Opening != ""; {
	case s.Plan.Network != nil && !s.Confirmed && (job.End != nil || (opened && job.Cancelled.IsZero())):
		// No opening may go unnoticed, and no call is stopped for a policy that was deleted a moment ago.
		return confirm{}
	case job.End != nil && job.End.Started && job.End.Cause == "" && opened:
		// The tool ended before it could be stopped, and its result may be someone else's work.
		exposed := *job.End
		exposed.Cause, exposed.Detail = wire.Unsealed, s.Network.Opening
		return finishOnceCollected(s, exposed)
	case job.End != nil:
		return finishOnceCollected(s, *job.End)
	case job.Busy:
		return neverRan(s, plan.Fail(v1alpha1.ReasonPodRejected, "the runner of Pod %s had been sent another job; "+
			"retry, and find who else attaches to sandbox Pods", s.status().Receipt.PodName))
	case s.Pod == nil && s.inSession() && (s.session == nil || s.session.Status.Reason == v1alpha1.ReasonClosed):
		closed := result.CallAfterEnd(s.execution.Spec.SessionRef.Name, *result.SessionClosed())
		return interrupted(withThePod(&result.Interruption{Failure: *closed}))
	case s.Pod == nil:
		return interrupted(withThePod(sandboxpod.Lost("its Pod is gone")))
	}

	stopped := sandboxpod.Stopped(s.Pod, s.Plan)
	if s.Link.Restarted {
		stopped = sandboxpod.Lost("its container was restarted")
	}
	readLogAt, giveUpAt := overdueTimes(s)
	switch overdue := s.Reached(giveUpAt); {
	case stopped != nil && (job.LogRead == link.ContainerStopped || overdue):
		return interrupted(withThePod(stopped))
	case stopped != nil:
		return keepWaiting(s, run, link.JobWant{ReadLog: link.ContainerStopped}, giveUpAt)
	case overdue && s.cancelled():
		return interrupted(&result.Interruption{Failure: *result.Cancelled()})
	case overdue && s.Link.Connected && job.Taken:
		return interrupted(&result.Interruption{Failure: *result.TimedOut(s.Plan), ExitCode: new(int32(137))})
	case overdue:
		return interrupted(sandboxpod.Lost("node " + s.Pod.Spec.NodeName + " stopped answering"))
	}

	want, again := jobOrders(s), readLogAt
	if s.Reached(readLogAt) {
		want.ReadLog, again = link.RunnerOverdue, giveUpAt
	}
	if !want.Cancel && !s.inSession() && !sandboxpod.FitsItsHolder(s.Pod) {
		due := latest(s.startedAt().Add(shortCall), s.Attempts.TriedFittingAt.Add(start.FitRetry))
		if s.Reached(due) {
			return fitPod{}
		}
		again = start.Earliest(again, due)
	}
	waiting := keepWaiting(s, run, want, again)
	if !want.Cancel && s.needsDelivery() && s.job != nil {
		waiting.transfer = &transfer.Want{Deliver: s.job, Pod: s.Pod.Name}
	}
	return waiting
}

// withThePod marks an interruption that a session cannot outlive.
func withThePod(why *result.Interruption) *result.Interruption {
	why.EndsSession = true
	return why
}

// jobOrders is what the runner must be told of a job that has not ended.
func jobOrders(s snapshot) link.JobWant {
	stop := func(cause wire.Cause, detail string) link.JobWant {
		return link.JobWant{Cancel: true, Why: wire.Stop{Cause: cause, Detail: detail}}
	}
	switch {
	case s.cancelled():
		return link.JobWant{Cancel: true}
	case s.Network.Opening != "":
		return stop(wire.Unsealed, s.Network.Opening)
	case s.transfers.Undelivered.Cause != "" && s.surelyAwaitsFiles():
		return link.JobWant{Cancel: true, Why: s.transfers.Undelivered}
	case s.needsDelivery() && s.job == nil && s.surelyAwaitsFiles():
		return stop(wire.FileGone, "an execution in filesFrom was deleted or replaced")
	case !s.runnerLacksJob():
		return link.JobWant{}
	// Only the runner can promise that a job which cannot be sent will never run.
	case s.job == nil:
		return stop(wire.BadFiles, "an execution in filesFrom was deleted or replaced")
	case s.Network.KeyProblem != "":
		return stop(wire.NoProxy, s.Network.KeyProblem)
	default:
		return link.JobWant{Offer: s.job}
	}
}

// keepWaiting shows the output so far. A short call costs no write for that, and a long one few.
func keepWaiting(s snapshot, run result.Run, job link.JobWant, again time.Time) wait {
	status := s.status()
	if len(run.Frames) > 0 {
		due := s.recalled.writtenAt.Add(min(max(s.Now.Sub(status.StartTime.Time)/10, 300*time.Millisecond), 10*time.Second))
		if s.Reached(due) {
			status = run.Progress()
		} else {
			again = start.Earliest(again, due)
		}
	}
	job.ID = s.JobID()
	waiting := wait{status: status, want: &link.Want{Instance: status.Receipt.RunnerInstance, Job: job}, until: again}
	if !s.inSession() {
		waiting.stage = queue.Running
	}
	return waiting
}

// overdueTimes is the manager's own timer. It gives a new leader time to hear from the runner first, and it never gives
// up on a call before the log has had its chance.
func overdueTimes(s snapshot) (readLogAt, giveUpAt time.Time) {
	job, due := s.Link.Job, s.Now
	if !s.Link.Opened.IsZero() {
		due = latest(s.Link.Opened, s.status().StartTime.Add(s.Plan.Timeout()), job.Offered.Add(s.Plan.Timeout()))
		due = due.Add(runnerTimeForFiles(s))
	}
	if s.cancelled() {
		due = start.Earliest(due, job.Cancelled, s.Now)
	}
	readLogAt = due.Add(runnerOverdueGrace)
	logAsked := job.LogAsked
	if logAsked.IsZero() {
		logAsked = s.Now
	}
	return readLogAt, latest(readLogAt, logAsked).Add(logGrace)
}

// runnerTimeForFiles is what a runner may spend on large files, besides the tool's own time.
func runnerTimeForFiles(s snapshot) (allowed time.Duration) {
	if s.run().Delivery() != "" && s.Plan.Store != nil {
		allowed = time.Duration(s.Plan.Store.DeliveryMillis) * time.Millisecond
	}
	if s.Plan.Shape.Limits.DiskBytes > 0 {
		allowed += plan.HashingTime
	}
	return allowed
}

func latest(first time.Time, others ...time.Time) time.Time {
	for _, t := range others {
		if t.After(first) {
			first = t
		}
	}
	return first
}
