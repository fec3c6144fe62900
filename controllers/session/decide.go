package session

import (
	"time"

	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/manager/start"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// callsGrace is how long an ended session keeps its Pod, for its last calls to be read from the runner or the log.
const callsGrace = time.Minute

// decide is the life of a session, from its last stage to its first. It does no I/O.
func decide(s snapshot) action {
	switch {
	case s.session == nil:
		return release{}
	case s.session.Status.Finished():
		return letGo(s)
	case s.committed():
		return hold(s)
	case s.closed():
		return endAs(s, result.SessionClosed())
	default:
		return getPod(s)
	}
}

func endAs(s snapshot, why *plan.Failure) action {
	status := s.status()
	if runner := s.Link.Session; runner != nil {
		status.Calls = max(status.Calls, runner.Calls)
	}
	if end := s.Link.Job.End; end != nil {
		status.Calls = max(status.Calls, end.SessionCalls)
	}
	return end{result.SessionEnded(status, *why, s.Link.Job.Frames, s.Now)}
}

func getPod(s snapshot) action {
	switch step := start.Decide(s.Snapshot).(type) {
	case start.Confirm:
		return confirm{}
	case start.Refuse:
		return endAs(s, step.Failure)
	case start.Commit:
		receipt := s.Receipt(plan.SessionInputSum(s.session), s.Plan.SessionJob(s.lifetime))
		receipt.Keep = s.Plan.Session.Keep
		return commit{result.SessionCommitted(s.status(), receipt, s.Plan.Terms(), s.AdmissionTime(), s.Now)}
	case start.Wait:
		status := s.status()
		if step.Queued != "" {
			status = result.SessionQueued(status, step.Queued, s.Now)
		} else if step.Starting != nil {
			status = result.SessionStarting(status, *step.Starting, s.AdmissionTime(), s.Now)
		}
		return wait{status: status, until: step.Until, want: step.Want, stage: step.Stage}
	default:
		return takeStep{step}
	}
}

// letGo frees an ended session's Pod, and deletes the session after its TTL.
func letGo(s snapshot) action {
	status := s.status()
	if s.hasCalls && status.Receipt != nil && status.CompletionTime != nil && !s.Reached(status.CompletionTime.Add(callsGrace)) {
		// The runner may not have been the one to end it.
		closing := link.JobWant{ID: s.JobID(), Cancel: true, Why: wire.Stop{Cause: wire.Closed}}
		return wait{status: status, want: &link.Want{Instance: status.Receipt.RunnerInstance, Job: closing}, until: status.CompletionTime.Add(callsGrace)}
	}
	until, expired := s.Expiry(s.session.Spec.TTLSecondsAfterFinished, status.CompletionTime)
	return release{until: until, expired: expired}
}
