package controllers

import (
	"time"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/queue"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const (
	defaultTTLSeconds = 3600
	// retryInterval is how often to ask again for a Pod that was refused. Nothing announces room in a quota.
	retryInterval = 500 * time.Millisecond
	// slowStart is when a start, such as a long image pull, stops holding up other namespaces.
	slowStart = 30 * time.Second
	// silence is how long a runner may be overdue before the manager stops waiting for it.
	silence = 45 * time.Second
	// shortCall is how long a call on a warm Pod runs before the Pod's deadline is lowered to fit it.
	shortCall = 2 * time.Second
	// rounding makes up for stored times, which have lost their fraction of a second.
	rounding = time.Second
)

// next decides what an execution needs, from what was observed. It does no I/O.
func next(o *observed, now time.Time) step {
	switch {
	case o.execution == nil:
		return release{}
	case o.status().Finished():
		return expireAfterTTL(o, now)
	case o.committed():
		return awaitResult(o, now)
	case o.cancelled():
		return neverRan(o, result.Cancelled(), now)
	case o.confirm != nil:
		return claimAhead{}
	case o.refusal != nil:
		return neverRan(o, o.refusal, now)
	case o.opening.Cause != "":
		return neverRan(o, result.NetworkFailure(o.opening), now)
	case o.pod == nil || o.awaited != "":
		return acquirePod(o, now)
	default:
		return commitWhenSealed(o, now)
	}
}

func neverRan(o *observed, failure *plan.Failure, now time.Time) step {
	return store{result.NeverRan(*o.status(), *failure, now)}
}

func expireAfterTTL(o *observed, now time.Time) step {
	ttl := ptr.Deref(o.execution.Spec.TTLSecondsAfterFinished, defaultTTLSeconds)
	if ttl < 0 || o.status().CompletionTime == nil || o.execution.DeletionTimestamp != nil {
		return release{}
	}
	expiry := o.status().CompletionTime.Add(time.Duration(ttl)*time.Second + rounding)
	if now.Before(expiry) {
		return release{until: expiry}
	}
	return release{expired: true}
}

func acquirePod(o *observed, now time.Time) step {
	if o.status().AdmissionTime != nil && o.awaited == "" {
		if o.obstacle != nil {
			return awaitStart(o, o.obstacle, nil, now.Add(retryInterval), now)
		}
		if !now.Before(o.startDeadline(now)) {
			return startTimedOut(o, result.Obstacle(*o.status()), now)
		}
		return acquire{}
	}

	timeout := plan.QueueTimeout(&o.execution.Spec.Call)
	deadline := o.execution.CreationTimestamp.Add(timeout + rounding)
	switch {
	case o.obstacle != nil:
		return awaitStart(o, o.obstacle, nil, now.Add(retryInterval), now)
	case !now.Before(deadline):
		cause := o.status().Message
		if cause == "" {
			cause = "no manager took it up"
		}
		return neverRan(o, plan.Fail(v1alpha1.ReasonQueueTimedOut, "still queued after %v (%s); retry, or raise queueTimeoutSeconds", timeout, cause), now)
	case o.awaited != "":
		return wait{status: result.Queued(*o.status(), "waiting for execution "+o.awaited+", named in filesFrom, to finish", now), outsideQueue: true, until: deadline}
	case o.queued != "":
		return wait{status: result.Queued(*o.status(), o.queued, now), stage: queue.Waiting, until: deadline}
	}
	return acquire{}
}

func commitWhenSealed(o *observed, now time.Time) step {
	obstacle := sandboxpod.Diagnose(o.pod)
	if o.outdated || o.view.Restarted || o.view.Taken || (obstacle != nil && obstacle.Replace) {
		// The pause keeps a node that rejects every Pod from being sent a stream of them.
		if earliest := o.pod.CreationTimestamp.Add(2 * time.Second); !o.outdated && now.Before(earliest) {
			return awaitStart(o, sandboxpod.Starting(o.pod), nil, earliest, now)
		}
		return discard{}
	}
	want := &link.Want{Seal: o.seal}
	switch unsealed, again := sandboxpod.Unsealed(o.pod, o.view.Seal, o.view.UnsealedSince, now); {
	case o.altered != nil:
		return neverRan(o, o.altered, now)
	case obstacle != nil:
		return awaitStart(o, obstacle, nil, time.Time{}, now)
	case !o.view.Connected:
		obstacle = sandboxpod.Starting(o.pod)
		if o.view.Problem != "" && now.Sub(o.view.Opened) > 2*time.Second {
			obstacle = sandboxpod.Waiting(v1alpha1.ReasonStarting, "cannot attach to Pod %s: %s", o.pod.Name, o.view.Problem)
		}
		return awaitStart(o, obstacle, want, time.Time{}, now)
	case unsealed != nil:
		return awaitStart(o, unsealed, want, again, now)
	case !now.Before(o.startDeadline(now)):
		return startTimedOut(o, sandboxpod.Starting(o.pod).Failure, now)
	}
	return store{result.Committed(*o.status(), receipt(o), o.plan.Terms(), o.admitted(now), now)}
}

// awaitStart waits for an obstacle to clear, for as long as it can and the start timeout allows.
func awaitStart(o *observed, obstacle *sandboxpod.Obstacle, want *link.Want, retry, now time.Time) step {
	switch {
	case !obstacle.Final.IsZero() && !now.Before(obstacle.Final):
		return neverRan(o, &obstacle.Failure, now)
	case !now.Before(o.startDeadline(now)):
		return startTimedOut(o, obstacle.Failure, now)
	}
	stage, slow := queue.Stuck, o.admitted(now).Add(slowStart)
	if !obstacle.Stuck() && now.Before(slow) {
		stage, retry = queue.Starting, earliest(retry, slow)
	}
	return wait{
		status: result.Starting(*o.status(), obstacle.Failure, o.admitted(now), now),
		want:   want,
		stage:  stage,
		until:  earliest(retry, obstacle.Final, o.startDeadline(now)),
	}
}

func startTimedOut(o *observed, obstacle plan.Failure, now time.Time) step {
	reason := obstacle.Reason
	if reason == v1alpha1.ReasonStarting {
		reason = v1alpha1.ReasonStartTimedOut
	}
	return neverRan(o, plan.Fail(reason, "not started after %v (raise startTimeoutSeconds to wait longer): %s",
		plan.StartTimeout(&o.execution.Spec.Call), obstacle.Message), now)
}

func receipt(o *observed) *v1alpha1.Receipt {
	container := sandboxpod.ToolStatus(o.pod)
	network := v1alpha1.IsolationSocketsDenied
	if o.plan.Network != nil {
		network = v1alpha1.IsolationPolicyVerified
	}
	return &v1alpha1.Receipt{
		PodName:            o.pod.Name,
		PodUID:             string(o.pod.UID),
		NodeName:           o.pod.Spec.NodeName,
		ContainerID:        container.ContainerID,
		ImageID:            container.ImageID,
		RunnerInstance:     o.view.Instance,
		InputSHA256:        o.inputSum,
		PlanSHA256:         plan.Sum(o.plan.Terms(), o.job),
		ToolGeneration:     o.plan.ToolGeneration,
		Limits:             o.plan.Shape.SpelledLimits(),
		TimeoutSeconds:     o.plan.TimeoutSeconds,
		RuntimeClassName:   ptr.Deref(o.pod.Spec.RuntimeClassName, ""),
		Start:              sandboxpod.Start(o.pod),
		Network:            network,
		KubeletCheckWaived: o.view.Seal.KubeletWaived,
		HadSecret:          new(len(o.plan.Shape.Secrets) > 0),
	}
}

func awaitResult(o *observed, now time.Time) step {
	run := result.Run{Execution: o.execution, Plan: o.plan, Frames: o.view.Frames}
	interrupted := func(why *result.Interruption) step { return store{run.Interrupted(*why, now)} }
	want := link.Want{Instance: o.status().Receipt.RunnerInstance, Cancel: o.cancelled()}

	switch end := o.view.End; {
	case end != nil && end.Started && end.Cause == "" && o.opening.Cause == wire.Unsealed:
		// The tool ended before it could be stopped, and its result may be someone else's work.
		exposed := *end
		exposed.Cause, exposed.Detail = o.opening.Cause, o.opening.Detail
		return store{run.Ended(exposed, now)}
	case end != nil:
		return store{run.Ended(*end, now)}
	case o.pod == nil:
		return interrupted(sandboxpod.Lost("its Pod is gone"))
	}

	stopped := sandboxpod.Stopped(o.pod, o.plan)
	if o.view.Restarted {
		stopped = sandboxpod.Lost("its container was restarted")
	}
	deadline := overdueAt(o, now)
	switch overdue := !now.Before(deadline); {
	case stopped != nil && (o.view.Drained || overdue):
		return interrupted(stopped)
	case stopped != nil:
		want.Drain = true
	case overdue && o.cancelled():
		return interrupted(&result.Interruption{Failure: *result.Cancelled()})
	case overdue && o.view.Connected && o.view.Taken:
		return interrupted(&result.Interruption{Failure: *result.TimedOut(o.plan), ExitCode: new(int32(137))})
	case overdue:
		return interrupted(sandboxpod.Lost("node " + o.pod.Spec.NodeName + " stopped answering"))
	case want.Cancel:
	case o.opening.Cause == wire.Unsealed:
		want.Cancel, want.Why = true, o.opening
	case o.awaitsJob() && o.job == nil:
		// Only the runner can promise that a job which cannot be rebuilt will never run.
		want.Cancel, want.Why = true, wire.Stop{Cause: wire.BadFiles, Detail: "an execution in filesFrom was deleted or replaced"}
	case o.awaitsJob():
		want.Job = o.job
	}

	if due := o.status().StartTime.Add(shortCall); stopped == nil && !o.unsettled && !sandboxpod.Settled(o.pod) {
		if !now.Before(due) {
			return settle{}
		}
		deadline = earliest(deadline, due)
	}

	status := *o.status()
	if len(o.view.Frames) > 0 {
		// A short call costs no write for progress, and a long one few.
		due := o.lastWrite.Add(min(max(now.Sub(status.StartTime.Time)/10, 300*time.Millisecond), 10*time.Second))
		if now.Before(due) {
			deadline = earliest(deadline, due)
		} else {
			status = run.Progress()
		}
	}
	return wait{status: status, want: &want, stage: queue.Running, until: deadline}
}

// overdueAt is the manager's own timer. It gives a new leader time to hear from the runner first.
func overdueAt(o *observed, now time.Time) time.Time {
	if o.view.Opened.IsZero() {
		return now.Add(silence)
	}
	due := o.view.Opened
	for _, sent := range []time.Time{o.status().StartTime.Time, o.view.Offered} {
		if end := sent.Add(o.plan.Timeout()); end.After(due) {
			due = end
		}
	}
	if o.cancelled() {
		due = earliest(due, o.view.Cancelled, now)
	}
	return due.Add(silence)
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
