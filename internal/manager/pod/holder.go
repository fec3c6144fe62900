package pod

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
)

// Holder is what a Pod serves: a *v1alpha1.ToolExecution or a *v1alpha1.ToolSession.
type Holder interface {
	metav1.Object
	runtime.Object
}

// The kinds that own Pods.
const ExecutionKind, SessionKind, toolKind = "ToolExecution", "ToolSession", "Tool"

// HolderName tells an execution from a session of the same name. The zero value stands for none.
type HolderName struct{ Kind, Name string }

// NameOf returns a holder's name.
func NameOf(holder Holder) HolderName {
	if _, isSession := holder.(*v1alpha1.ToolSession); isSession {
		return HolderName{SessionKind, holder.GetName()}
	}
	return HolderName{ExecutionKind, holder.GetName()}
}

// holderKeys are the annotations that name a holder of each kind.
var holderKeys = map[string]struct{ name, uid string }{
	ExecutionKind: {ExecutionKey, ExecutionUIDKey},
	SessionKind:   {SessionKey, SessionUIDKey},
}

// HolderOf names the execution or the session that a Pod belongs to, if any. The annotations outlast an owner reference
// that the garbage collector has removed.
func HolderOf(pod metav1.Object) (HolderName, types.UID) {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && (owner.Kind == ExecutionKind || owner.Kind == SessionKind) {
		return HolderName{owner.Kind, owner.Name}, owner.UID
	}
	for _, kind := range []string{ExecutionKind, SessionKind} {
		if name := pod.GetAnnotations()[holderKeys[kind].name]; name != "" {
			return HolderName{kind, name}, types.UID(pod.GetAnnotations()[holderKeys[kind].uid])
		}
	}
	return HolderName{}, ""
}

// Serves says whether the Pod belongs to the holder with that UID. The empty one stands for a holder that is gone.
func Serves(pod *corev1.Pod, holder types.UID) bool {
	_, uid := HolderOf(pod)
	return holder != "" && uid == holder
}

// assign makes the Pod the holder's.
func assign(pod *corev1.Pod, holder Holder) {
	kind := NameOf(holder).Kind
	pod.Annotations[holderKeys[kind].name], pod.Annotations[holderKeys[kind].uid] = holder.GetName(), string(holder.GetUID())
	pod.OwnerReferences = ownedBy(kind, holder)
}

// Timeouts are how long a holder may wait in the queue, and from there on for its Pod.
func Timeouts(holder Holder) (queue, start time.Duration) {
	var call v1alpha1.Call
	switch h := holder.(type) {
	case *v1alpha1.ToolExecution:
		call = h.Spec.Call
	case *v1alpha1.ToolSession:
		call.QueueTimeoutSeconds, call.StartTimeoutSeconds = h.Spec.QueueTimeoutSeconds, h.Spec.StartTimeoutSeconds
	}
	return plan.QueueTimeout(&call), plan.StartTimeout(&call)
}

// timeNeeded is the longest that a holder can have its Pod.
func timeNeeded(holder Holder, p *plan.Plan) time.Duration {
	_, start := Timeouts(holder)
	return start + p.HoldTime() + p.PodTimeForFiles(start)
}
