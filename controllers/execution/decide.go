package execution

import (
	"cmp"
	"time"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/result"
)

const (
	defaultTTLSeconds = 3600
	// recheckAfter is when to look again at a wait that should be over at once, and whose end no event may announce.
	recheckAfter = 500 * time.Millisecond
	// failedWriteRetry is when to try again to create or discard a Pod.
	failedWriteRetry = time.Second
)

// decide is the life of an execution, from its last stage to its first. It does no I/O.
func decide(s snapshot) action {
	failed, retryAt := s.recalled.failedWrite, s.recalled.failedWriteAt.Add(failedWriteRetry)
	switch {
	case s.execution == nil:
		return release{}
	case s.finished():
		return expireAfterTTL(s)
	case s.committed():
		return awaitResult(s)
	case s.cancelled():
		return neverRan(s, result.Cancelled())
	case s.refusal != nil:
		return onceConfirmed(s, neverRan(s, s.refusal))
	case failed != nil && (failed.Hopeless || !s.reached(retryAt)):
		return awaitStart(s, failed, nil, retryAt)
	case s.pod != nil && s.awaited == "":
		return commitWhenReady(s)
	default:
		return getPod(s)
	}
}

func onceConfirmed(s snapshot, next action) action {
	if !s.confirmed {
		return confirm{}
	}
	return next
}

func neverRan(s snapshot, failure *plan.Failure) action {
	return finish{result.NeverRan(s.status(), *failure, s.now)}
}

// getPod takes an execution through the queue, to a warm Pod or a new one.
func getPod(s snapshot) action {
	switch {
	case s.unchecked():
		// A call is checked before it waits, so that a mistake is not told an hour later.
		return confirm{}
	case s.admitted() && s.reached(s.startDeadline()):
		return startTimedOut(s, result.Obstacle(s.status()))
	case !s.admitted() && s.reached(s.queueDeadline()):
		return neverRan(s, plan.Fail(v1alpha1.ReasonQueueTimedOut, "still queued after %v (%s); retry, or raise queueTimeoutSeconds",
			plan.QueueTimeout(&s.execution.Spec.Call), cmp.Or(s.status().Message, "no manager took it up")))
	case s.awaited != "" && s.admitted():
		// Its source was replaced by a namesake, and an execution that has left the queue does not go back.
		return wait{status: s.status(), until: s.startDeadline(), outsideQueue: true}
	case s.awaited != "":
		why := "waiting for execution " + s.awaited + ", named in filesFrom, to finish"
		return wait{status: result.Queued(s.status(), why, s.now), until: s.queueDeadline(), outsideQueue: true}
	case s.place.Needs != s.needs || s.place.HasPod:
		return joinQueue{}
	case s.warm != nil:
		return claimPod{}
	case s.place.MayCreate:
		return onceConfirmed(s, createPod{})
	case s.place.Refusal != nil:
		return wait{status: result.Starting(s.status(), *s.place.Refusal, s.admissionTime(), s.now), until: s.startDeadline()}
	case s.admitted():
		return wait{status: s.status(), until: s.startDeadline()}
	case s.place.Why == "":
		return wait{status: s.status(), until: s.now.Add(recheckAfter)}
	default:
		return wait{status: result.Queued(s.status(), s.place.Why, s.now), until: s.queueDeadline()}
	}
}

func expireAfterTTL(s snapshot) action {
	ttl, completed := ptr.Deref(s.execution.Spec.TTLSecondsAfterFinished, defaultTTLSeconds), s.status().CompletionTime
	if ttl < 0 || completed == nil || s.execution.DeletionTimestamp != nil {
		return release{}
	}
	if expiry := completed.Add(time.Duration(ttl)*time.Second + rounding); !s.reached(expiry) {
		return release{until: expiry}
	}
	return release{expired: true}
}

// earliest ignores zero times.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
