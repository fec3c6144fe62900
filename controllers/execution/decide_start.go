package execution

import (
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/queue"
	"github.com/toolcell/toolcell/internal/manager/result"
)

const (
	// leastPodAge keeps a node that rejects every Pod from being sent a stream of them.
	leastPodAge = 2 * time.Second
	// usualAttachTime is how long an attach may fail before the status says so, and a warm Pod is given up for another.
	usualAttachTime = 2 * time.Second
	// otherNodeRetry is how long a Pod stays on a silent node for want of another, before the scheduler is asked again.
	otherNodeRetry = 15 * time.Second
)

// commitWhenReady waits for an execution's Pod to run, answer, be sealed and have prestarted its tool, and then commits to it.
func commitWhenReady(s snapshot) action {
	obstacle := sandboxpod.Diagnose(s.pod)
	notReady, notReadySince := sandboxpod.NotReady(s.pod)
	unsealed, sealCheckedAt := sandboxpod.Unsealed(s.pod, s.link.Seal, s.link.UnsealedSince, s.now)
	notWaiting := sandboxpod.NotWaiting(s.pod, s.plan, s.link.Prestart)
	want := &link.Want{Seal: s.sealOrder, Prestart: s.plan.PrestartOrder()}

	switch {
	case s.outdated:
		return onceConfirmed(s, discardPod{})
	case s.link.Restarted || s.link.Used || s.link.PodGone || (obstacle != nil && obstacle.Replace):
		return replacePod(s)
	case s.altered != nil:
		return onceConfirmed(s, neverRan(s, s.altered))
	case s.nodeSilent && !s.link.Responsive:
		return leaveSilentNode(s, obstacle == nil, want)
	case obstacle != nil:
		return awaitStart(s, obstacle, nil, time.Time{})
	case notReady != nil && s.onWarmPod():
		return replacePod(s)
	case notReady != nil && !s.reached(notReadySince.Add(usualAttachTime)):
		return awaitStart(s, sandboxpod.Starting(s.pod), want, notReadySince.Add(usualAttachTime))
	case notReady != nil:
		return awaitStart(s, notReady, want, time.Time{})
	case !s.link.Responsive:
		return awaitAttach(s, want)
	case unsealed != nil:
		return awaitStart(s, unsealed, want, sealCheckedAt)
	case notWaiting != nil && s.onWarmPod():
		// Its process did wait once, so a new one may well.
		return replacePod(s)
	case notWaiting != nil:
		return awaitStart(s, notWaiting, want, time.Time{})
	case s.reached(s.startDeadline()):
		return startTimedOut(s, sandboxpod.Starting(s.pod).Failure)
	case s.link.AwaitsPing:
		// The link wakes the execution when the answer comes, or is late.
		return wait{status: s.status(), until: s.startDeadline()}
	case !s.confirmed:
		return confirm{}
	default:
		return commit{result.Committed(s.status(), receipt(s), s.plan.Terms(), s.admissionTime(), s.now)}
	}
}

func replacePod(s snapshot) action {
	if old := s.pod.CreationTimestamp.Add(leastPodAge); !s.reached(old) {
		return awaitStart(s, sandboxpod.Starting(s.pod), nil, old)
	}
	if why := sandboxpod.ImageVolumeFailure(s.pod); why != "" {
		return discardPod{why: "node " + s.pod.Spec.NodeName + " could not use an image volume, so the runner is copied: " + why}
	}
	return discardPod{}
}

// leaveSilentNode replaces the Pod. One that had nowhere else to go gets some time, in case its node comes back.
func leaveSilentNode(s snapshot, runs bool, want *link.Want) action {
	obstacle, stayUntil := sandboxpod.OnSilentNode(s.pod), s.pod.CreationTimestamp.Add(otherNodeRetry)
	if obstacle.Replace {
		stayUntil = s.pod.CreationTimestamp.Add(leastPodAge)
	}
	if !runs {
		want = nil
	}
	if !s.reached(stayUntil) || s.reached(s.startDeadline()) {
		return awaitStart(s, obstacle, want, stayUntil)
	}
	return discardPod{why: obstacle.Message}
}

// awaitAttach gives up on a warm Pod soon, since it did answer once, and another is likely to be at hand.
func awaitAttach(s snapshot, want *link.Want) action {
	late := s.link.Connected
	unusual := s.now.Add(usualAttachTime)
	if since := s.link.UnresponsiveSince; !since.IsZero() {
		unusual = since.Add(usualAttachTime)
	}
	switch {
	case s.onWarmPod() && (late || s.reached(unusual)):
		return replacePod(s)
	case !s.reached(unusual):
		return awaitStart(s, sandboxpod.Starting(s.pod), want, unusual)
	case s.link.Problem == "":
		return awaitStart(s, sandboxpod.Starting(s.pod), want, time.Time{})
	default:
		return awaitStart(s, sandboxpod.Waiting(v1alpha1.ReasonStarting, "cannot attach to Pod %s: %s", s.pod.Name, s.link.Problem), want, time.Time{})
	}
}

// awaitStart waits for an obstacle to clear, for as long as it can and the start timeout allows.
func awaitStart(s snapshot, obstacle *sandboxpod.Obstacle, want *link.Want, again time.Time) action {
	switch {
	case obstacle.IsFinal(s.now):
		return neverRan(s, &obstacle.Failure)
	case s.reached(s.startDeadline()):
		return startTimedOut(s, namingNode(s, obstacle.Failure))
	}
	stage, slow := queue.Stuck, s.admissionTime().Add(sandboxpod.SlowStart)
	shown := obstacle.Failure
	if !obstacle.Stuck() && !s.reached(slow) {
		stage, again = queue.Starting, earliest(again, slow)
	} else {
		shown = namingNode(s, shown)
	}
	return wait{
		status: result.Starting(s.status(), shown, s.admissionTime(), s.now),
		want:   want,
		stage:  stage,
		until:  earliest(again, obstacle.Final, s.startDeadline()),
	}
}

// namingNode is for a start that is in trouble. An ordinary one would pay for the name with a status write.
func namingNode(s snapshot, obstacle plan.Failure) plan.Failure {
	if s.pod != nil && s.pod.Spec.NodeName != "" && !strings.Contains(obstacle.Message, "node "+s.pod.Spec.NodeName) {
		obstacle.Message += " (on node " + s.pod.Spec.NodeName + ")"
	}
	return obstacle
}

func startTimedOut(s snapshot, obstacle plan.Failure) action {
	reason := obstacle.Reason
	if reason == v1alpha1.ReasonStarting {
		reason = v1alpha1.ReasonStartTimedOut
	}
	return neverRan(s, plan.Fail(reason, "not started after %v (raise startTimeoutSeconds to wait longer): %s",
		plan.StartTimeout(&s.execution.Spec.Call), obstacle.Message))
}

func receipt(s snapshot) *v1alpha1.Receipt {
	container := sandboxpod.ToolStatus(s.pod)
	network := v1alpha1.IsolationSocketsDenied
	if s.plan.Network != nil {
		network = v1alpha1.IsolationPolicyVerified
	}
	return &v1alpha1.Receipt{
		PodName:            s.pod.Name,
		PodUID:             string(s.pod.UID),
		NodeName:           s.pod.Spec.NodeName,
		ContainerID:        container.ContainerID,
		ImageID:            container.ImageID,
		RunnerInstance:     s.link.Instance,
		InputSHA256:        s.inputSum,
		PlanSHA256:         plan.Sum(s.plan.Terms(), s.job),
		ToolGeneration:     s.plan.ToolGeneration,
		Limits:             s.plan.Shape.SpelledLimits(),
		TimeoutSeconds:     s.plan.TimeoutSeconds,
		RuntimeClassName:   ptr.Deref(s.pod.Spec.RuntimeClassName, ""),
		Start:              sandboxpod.Start(s.pod),
		Network:            network,
		KubeletCheckWaived: s.link.Seal.KubeletWaived,
		HadSecret:          new(len(s.plan.Shape.Secrets) > 0),
	}
}
