package start

import (
	"strings"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/queue"
)

const (
	// leastPodAge keeps a node that rejects every Pod from being sent a stream of them.
	leastPodAge = 2 * time.Second
	// usualAttachTime is how long an attach may fail before the status says so, and a warm Pod is given up for another.
	usualAttachTime = 2 * time.Second
	// otherNodeRetry is how long a Pod stays on a silent node for want of another, before the scheduler is asked again.
	otherNodeRetry = 15 * time.Second
)

// commitWhenReady waits for a holder's Pod to run, answer, be sealed and have prestarted its tool, and then commits to it.
func commitWhenReady(s Snapshot) Step {
	obstacle := sandboxpod.Diagnose(s.Pod)
	notReady, notReadySince := sandboxpod.NotReady(s.Pod)
	unsealed, sealCheckedAt := sandboxpod.Unsealed(s.Pod, s.Link.Seal, s.Link.UnsealedSince, s.Now)
	notWaiting := sandboxpod.NotWaiting(s.Pod, s.Plan, s.Link.Prestart)
	want := &link.Want{Seal: s.SealOrder, Prestart: s.Plan.PrestartOrder()}

	switch {
	case s.Outdated:
		return onceConfirmed(s, discardPod{})
	case s.Link.Restarted || s.Link.Used || s.Link.PodGone || (obstacle != nil && obstacle.Replace):
		return replacePod(s)
	case s.Altered != nil:
		return onceConfirmed(s, Refuse{s.Altered})
	case s.NodeSilent && !s.Link.Responsive:
		return leaveSilentNode(s, obstacle == nil, want)
	case obstacle != nil:
		return awaitStart(s, obstacle, nil, time.Time{})
	case notReady != nil && s.onWarmPod():
		return replacePod(s)
	case notReady != nil && !s.Reached(notReadySince.Add(usualAttachTime)):
		return awaitStart(s, sandboxpod.Starting(s.Pod), want, notReadySince.Add(usualAttachTime))
	case notReady != nil:
		return awaitStart(s, notReady, want, time.Time{})
	case !s.Link.Responsive:
		return awaitAttach(s, want)
	case unsealed != nil:
		return awaitStart(s, unsealed, want, sealCheckedAt)
	case notWaiting != nil && s.onWarmPod():
		// Its process did wait once, so a new one may well.
		return replacePod(s)
	case notWaiting != nil:
		return awaitStart(s, notWaiting, want, time.Time{})
	case s.Reached(s.startDeadline()):
		return startTimedOut(s, sandboxpod.Starting(s.Pod).Failure)
	case s.Link.AwaitsPing:
		// The link wakes the holder when the answer comes, or is late.
		return Wait{Until: s.startDeadline()}
	case !s.Confirmed:
		return Confirm{}
	default:
		return Commit{}
	}
}

func replacePod(s Snapshot) Step {
	if old := s.Pod.CreationTimestamp.Add(leastPodAge); !s.Reached(old) {
		return awaitStart(s, sandboxpod.Starting(s.Pod), nil, old)
	}
	if why := sandboxpod.ImageVolumeFailure(s.Pod); why != "" {
		return discardPod{why: "node " + s.Pod.Spec.NodeName + " could not use an image volume, so the runner is copied: " + why}
	}
	return discardPod{}
}

// leaveSilentNode replaces the Pod. One that had nowhere else to go gets some time, in case its node comes back.
func leaveSilentNode(s Snapshot, runs bool, want *link.Want) Step {
	obstacle, stayUntil := sandboxpod.OnSilentNode(s.Pod), s.Pod.CreationTimestamp.Add(otherNodeRetry)
	if obstacle.Replace {
		stayUntil = s.Pod.CreationTimestamp.Add(leastPodAge)
	}
	if !runs {
		want = nil
	}
	if !s.Reached(stayUntil) || s.Reached(s.startDeadline()) {
		return awaitStart(s, obstacle, want, stayUntil)
	}
	return discardPod{why: obstacle.Message}
}

// awaitAttach gives up on a warm Pod soon, since it did answer once, and another is likely to be at hand.
func awaitAttach(s Snapshot, want *link.Want) Step {
	late := s.Link.Connected
	unusual := s.Now.Add(usualAttachTime)
	if since := s.Link.UnresponsiveSince; !since.IsZero() {
		unusual = since.Add(usualAttachTime)
	}
	switch {
	case s.onWarmPod() && (late || s.Reached(unusual)):
		return replacePod(s)
	case !s.Reached(unusual):
		return awaitStart(s, sandboxpod.Starting(s.Pod), want, unusual)
	case s.Link.Problem == "":
		return awaitStart(s, sandboxpod.Starting(s.Pod), want, time.Time{})
	default:
		return awaitStart(s, sandboxpod.Waiting(v1alpha1.ReasonStarting, "cannot attach to Pod %s: %s", s.Pod.Name, s.Link.Problem), want, time.Time{})
	}
}

// awaitStart waits for an obstacle to clear, for as long as it can and the start timeout allows.
func awaitStart(s Snapshot, obstacle *sandboxpod.Obstacle, want *link.Want, again time.Time) Step {
	switch {
	case obstacle.IsFinal(s.Now):
		return Refuse{&obstacle.Failure}
	case s.Reached(s.startDeadline()):
		return startTimedOut(s, namingNode(s, obstacle.Failure))
	}
	stage, slow := queue.Stuck, s.AdmissionTime().Add(sandboxpod.SlowStart)
	shown := obstacle.Failure
	if !obstacle.Stuck() && !s.Reached(slow) {
		stage, again = queue.Starting, Earliest(again, slow)
	} else {
		shown = namingNode(s, shown)
	}
	return Wait{Starting: &shown, Want: want, Stage: stage, Until: Earliest(again, obstacle.Final, s.startDeadline())}
}

// namingNode is for a start that is in trouble. An ordinary one would pay for the name with a status write.
func namingNode(s Snapshot, obstacle plan.Failure) plan.Failure {
	if s.Pod != nil && s.Pod.Spec.NodeName != "" && !strings.Contains(obstacle.Message, "node "+s.Pod.Spec.NodeName) {
		obstacle.Message += " (on node " + s.Pod.Spec.NodeName + ")"
	}
	return obstacle
}
