package pod

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
)

// WarmPod is a Pod for a Tool's pool, under a new name. Its deadline counts idle time and can never be raised,
// so it leaves room for a whole call or session after the longest wait.
func (s Settings) WarmPod(tool *v1alpha1.Tool, p *plan.Plan) *corev1.Pod {
	start := plan.StartTimeout(&v1alpha1.Call{})
	pod := s.pod(tool.Namespace, name(tool.Name, uuid.NewUUID()), p.Shape, s.WarmLifetime+start+max(p.Timeout()+p.PodTimeForFiles(start), p.MaxLifetime()))
	pod.Labels[ToolLabel] = string(tool.UID)
	pod.Annotations[ToolKey], pod.Annotations[ShapeKey] = tool.Name, s.Hash(p.Shape)
	pod.OwnerReferences = ownedBy(toolKind, tool)
	spread(pod, tool.Spec.Warm)
	letGo(pod)
	return pod
}

// Claim returns a copy of a warm Pod that belongs to the holder. It changes the owner and nothing else: the
// kubelet syncs a Pod for any change of its spec or annotations, and that would compete with the call.
func Claim(warm *corev1.Pod, holder Holder) *corev1.Pod {
	pod := warm.DeepCopy()
	pod.OwnerReferences = ownedBy(NameOf(holder).Kind, holder)
	return pod
}

// FitsItsHolder says whether a Pod has the annotations and the deadline of its execution or session.
func FitsItsHolder(pod *corev1.Pod) bool {
	return pod.Annotations[ExecutionKey] != "" || pod.Annotations[SessionKey] != ""
}

// FitToHolder finishes a claim, for a session or a call that lasts. The copy that it returns is protected as a cold Pod is, and
// lives no longer.
func (s Settings) FitToHolder(warm *corev1.Pod, holder Holder, p *plan.Plan, now time.Time) *corev1.Pod {
	pod := warm.DeepCopy()
	assign(pod, holder)
	s.protect(pod)
	lowered := deadline(now.Sub(pod.CreationTimestamp.Time) + timeNeeded(holder, p))
	pod.Spec.ActiveDeadlineSeconds = new(min(*pod.Spec.ActiveDeadlineSeconds, *lowered))
	return pod
}

// Start says whether a Pod came from a pool.
func Start(pod *corev1.Pod) v1alpha1.Start {
	if pod.Annotations[ToolKey] != "" {
		return v1alpha1.StartWarm
	}
	return v1alpha1.StartCold
}
