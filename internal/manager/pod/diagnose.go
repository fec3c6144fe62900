package pod

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// grace lets the kubelet, which backs off for 10 s, try once more before a failure counts as final.
const grace = 15 * time.Second

// SlowStart is when a start, such as a long image pull, stops counting against --max-starting.
const SlowStart = 30 * time.Second

// Obstacle is what keeps a Pod from taking a job. Its reason is Starting while all goes as it should.
type Obstacle struct {
	plan.Failure
	// Hopeless says that it will not clear. Otherwise Final, if set, is when to stop waiting for that.
	Hopeless bool
	Final    time.Time
	// FinalInPool, if set, is an earlier such time for a warm Pod, which has no start timeout and whose Tool should tell.
	FinalInPool time.Time
	// Replace says that this Pod is of no use, though another may be.
	Replace bool
}

// Waiting is an obstacle that may clear at any time.
func Waiting(reason v1alpha1.Reason, format string, args ...any) *Obstacle {
	return &Obstacle{Failure: *plan.Fail(reason, format, args...)}
}

// Starting is the obstacle of every stage of an ordinary start, so that all of them cost one status write. It names
// the ConfigMaps, since the kubelet waits for a missing one and says so only in an Event.
func Starting(pod *corev1.Pod) *Obstacle {
	needs := ""
	for _, volume := range pod.Spec.Volumes {
		if volume.ConfigMap != nil {
			needs += "; ConfigMap " + volume.ConfigMap.Name + " must exist"
		}
	}
	return Waiting(v1alpha1.ReasonStarting, "waiting for Pod %s to start%s", pod.Name, needs)
}

// Hopeless is an obstacle that will not clear.
func Hopeless(failure *plan.Failure) *Obstacle {
	return &Obstacle{Failure: *failure, Hopeless: true}
}

// IsFinal says that it is of no use to wait any longer.
func (o *Obstacle) IsFinal(now time.Time) bool {
	return o.Hopeless || (!o.Final.IsZero() && !now.Before(o.Final))
}

// Stuck says that the obstacle is not part of an ordinary start.
func (o *Obstacle) Stuck() bool { return o.Reason != v1alpha1.ReasonStarting }

// Refused reads the error from creating a Pod or its NetworkPolicy. One that is no refusal is shown too, and not only
// retried, so that a broken webhook names itself and the start timeout runs.
func Refused(err error) *Obstacle {
	message := err.Error()
	switch {
	case !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err):
		return Waiting(v1alpha1.ReasonPodRejected, "the Pod could not be created: %v", err)
	case strings.Contains(message, "exceeded quota"):
		_, detail, _ := strings.Cut(message, "exceeded quota: ")
		name, _, _ := strings.Cut(detail, ",")
		return Waiting(v1alpha1.ReasonQuotaExceeded, "waiting for room in ResourceQuota %s; raise it, or lower the sandbox's limits", name)
	case strings.Contains(message, "status unknown for quota"):
		return Waiting(v1alpha1.ReasonQuotaExceeded, "waiting for a new ResourceQuota to be counted")
	case strings.Contains(message, "error looking up service account"):
		return Waiting(v1alpha1.ReasonPodRejected, "waiting for the namespace's default ServiceAccount to be created")
	}
	return Hopeless(plan.Fail(v1alpha1.ReasonPodRejected, "the API server refused the sandbox: %s", message))
}

// Diagnose says why a Pod that has had no job is not running. It is nil if the Pod is.
func Diagnose(pod *corev1.Pod) *Obstacle {
	replace := Waiting(v1alpha1.ReasonStarting, "replacing a Pod that ended before it was used: %s", cmp.Or(pod.Status.Message, "it was stopped"))
	replace.Replace = true
	if pod.DeletionTimestamp != nil || disruption(pod) != "" {
		return replace
	}
	if pod.Annotations[ExposedKey] != "" || pod.Labels[Label] == "" || toolStartedBeforeSetup(pod) || ImageVolumeFailure(pod) != "" {
		return replace
	}
	// The kubelet lists containers by name, so the setup comes before the tool, whose failure may only follow from it.
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch ended, waiting := c.State.Terminated, c.State.Waiting; {
		case ended != nil && ended.Reason == "OOMKilled":
			return Hopeless(plan.Fail(v1alpha1.ReasonPodRejected, "the container ran out of memory as it started; raise limits.memory"))
		case ended != nil && startWasAbandoned(ended):
			return replace
		case ended != nil && (ended.Reason == "StartError" || (ended.ExitCode > 0 && ended.ExitCode < 128)):
			return Hopeless(plan.Fail(v1alpha1.ReasonPodRejected, "the runner could not start (exit code %d): %s; "+
				"check the manager's --runner-image and --runner-delivery", ended.ExitCode, cmp.Or(strings.TrimSpace(ended.Message), wire.StartFault(ended.ExitCode).Error(), ended.Reason)))
		case ended != nil && (c.Name == Container || ended.ExitCode != 0):
			return replace
		case waiting != nil:
			if obstacle := diagnoseWaiting(pod, waiting); obstacle != nil {
				return obstacle
			} else if c.Name == setupContainer && ToolStatus(pod).State.Terminated != nil {
				return Starting(pod) // What becomes of the setup will tell why.
			}
		}
	}
	if pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
		return replace
	}
	if c := condition(pod, corev1.PodScheduled); c.Status == corev1.ConditionFalse {
		return Waiting(v1alpha1.ReasonUnschedulable, "no node can take the Pod: %s; lower the sandbox's limits, or add capacity", strings.TrimSuffix(c.Message, "."))
	}
	if ToolStatus(pod).State.Running == nil {
		return Starting(pod)
	}
	return nil
}

// NotReady is the obstacle of a Pod whose containers run and that Kubernetes has marked as not ready, with the time
// since when. That is how it says that a node has stopped reporting, and that the rest of the status is out of date.
func NotReady(pod *corev1.Pod) (_ *Obstacle, since time.Time) {
	ready, running := condition(pod, corev1.PodReady), ToolStatus(pod).State.Running
	// A readiness gate that admission added is someone else's to open.
	if ready.Status != corev1.ConditionFalse || running == nil || len(pod.Spec.ReadinessGates) > 0 {
		return nil, time.Time{}
	}
	since = slices.MaxFunc([]time.Time{ready.LastTransitionTime.Time, running.StartedAt.Time}, time.Time.Compare)
	return Waiting(v1alpha1.ReasonStarting, "Pod %s is not Ready; check node %s", pod.Name, pod.Spec.NodeName), since
}

// startWasAbandoned is true if the kubelet restarted, or lost patience, while the runtime was starting the container.
// Nothing is wrong with such a Pod, but the kubelet does not try it again.
func startWasAbandoned(ended *corev1.ContainerStateTerminated) bool {
	return ended.Reason == "StartError" && kubeletStoppedWaiting(ended.Message)
}

// kubeletStoppedWaiting recognises the error of a request to the runtime that the kubelet broke off.
func kubeletStoppedWaiting(message string) bool {
	return strings.Contains(message, "context canceled") || strings.Contains(message, "context deadline exceeded")
}

// toolStartedBeforeSetup is true once the setup has started in a Pod where the kubelet, unable to pull its image, had
// gone on to the tool's container. That one cannot have started, and is not tried again.
func toolStartedBeforeSetup(pod *corev1.Pod) bool {
	tool, setup := ToolStatus(pod).State.Terminated, containerStatus(pod, setupContainer).State
	switch {
	case tool == nil:
		return false
	case setup.Running != nil:
		return tool.FinishedAt.Before(&setup.Running.StartedAt)
	}
	return setup.Terminated != nil && tool.FinishedAt.Before(&setup.Terminated.StartedAt)
}

func diagnoseWaiting(pod *corev1.Pod, waiting *corev1.ContainerStateWaiting) *Obstacle {
	since := ptr.Deref(pod.Status.StartTime, metav1.Time{}).Time
	switch waiting.Reason {
	case "CreateContainerConfigError", "CreateContainerError", "RunContainerError", "PostStartHookError":
		obstacle := Waiting(v1alpha1.ReasonPodRejected, "the kubelet cannot create the container: %s", waiting.Message)
		obstacle.Final = after(since, grace)
		return obstacle
	}
	return diagnosePull(waiting, since)
}

// Stopped says why a Pod that was sent a job can run it no further. It is nil while the Pod runs.
func Stopped(pod *corev1.Pod, p *plan.Plan) *result.Interruption {
	ended := ToolStatus(pod).State.Terminated
	killed := new(int32(137))
	stop := func(failure *plan.Failure, code *int32) *result.Interruption {
		return &result.Interruption{Failure: *failure, ExitCode: code}
	}
	switch {
	case disruption(pod) != "" && ended == nil && wasGivenUp(pod):
		return Lost("node " + pod.Spec.NodeName + " stopped answering")
	case pod.Status.Reason == "Evicted" && strings.Contains(pod.Status.Message, `EmptyDir volume "work"`) && p.Shape.Limits.DiskBytes > 0:
		return stop(result.OutOfDisk(p), killed)
	case disruption(pod) != "":
		evicted := stop(plan.Fail(v1alpha1.ReasonEvicted, "the Pod was evicted: %s; retry if the call is safe to repeat", disruption(pod)), killed)
		evicted.Cause = "its Pod was evicted: " + disruption(pod)
		return evicted
	case ended != nil && ended.Reason == "OOMKilled":
		return stop(result.OutOfMemory(p), killed)
	case pod.Status.Reason == "DeadlineExceeded" && p.Session != nil:
		return stop(result.SessionFailure(p, wire.Stop{Cause: wire.Expired}), killed)
	case pod.Status.Reason == "DeadlineExceeded":
		return stop(result.TimedOut(p), killed)
	case pod.DeletionTimestamp != nil:
		return Lost("its Pod was deleted")
	case ended != nil && ended.ExitCode == 137 && ended.Reason != "ContainerStatusUnknown":
		return stop(plan.Fail(v1alpha1.ReasonKilled, "the container was killed from outside; check node %s for memory pressure, and limits.memory", pod.Spec.NodeName), killed)
	case ended != nil || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded:
		return Lost("its container ended without a result")
	}
	return nil
}

// Lost describes a job whose fate is unknown.
func Lost(cause string) *result.Interruption {
	return &result.Interruption{Cause: cause, Failure: *plan.Fail(v1alpha1.ReasonLost,
		"the call was sent, and %s; it may have run, so check its effects before a retry", cause)}
}

// ToolStatus is the status of the tool's container, or the zero value.
func ToolStatus(pod *corev1.Pod) corev1.ContainerStatus { return containerStatus(pod, Container) }

func containerStatus(pod *corev1.Pod, name string) corev1.ContainerStatus {
	for _, c := range pod.Status.ContainerStatuses {
		if c.Name == name {
			return c
		}
	}
	return corev1.ContainerStatus{}
}

func disruption(pod *corev1.Pod) string {
	if pod.Status.Reason == "Evicted" {
		return cmp.Or(pod.Status.Message, "the node ran short")
	}
	// The condition alone is an intention, which can be withdrawn.
	if c := condition(pod, corev1.DisruptionTarget); c.Status == corev1.ConditionTrue && (pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed) {
		return cmp.Or(c.Message, c.Reason)
	}
	return ""
}

// wasGivenUp says that Kubernetes is removing a Pod for its node's silence, so that nobody has seen its tool end.
func wasGivenUp(pod *corev1.Pod) bool {
	reason := condition(pod, corev1.DisruptionTarget).Reason
	return reason == "DeletionByPodGC" || (reason == "DeletionByTaintManager" && condition(pod, corev1.PodReady).Status == corev1.ConditionFalse)
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}
