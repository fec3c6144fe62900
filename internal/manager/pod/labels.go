package pod

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const (
	// Label marks every sandbox Pod. Its value is fixed for life, since the
	// NetworkPolicies select by it and an engine takes time to notice a change.
	Label = "toolcell.dev/sandbox"
	// Label's value is Proxied on a Pod with a network, and otherwise Closed.
	Closed  = "closed"
	Proxied = "proxied"

	// ToolLabel, on a Pod that was made for a Tool's pool, holds the Tool's UID. It too is fixed for life.
	ToolLabel = "toolcell.dev/tool-uid"

	// The rest are annotations. A policy engine works anew for each change of a label, and some allocate an
	// identity for each set of labels.

	// ShapeKey holds the hash of what the Pod was built from.
	ShapeKey = "toolcell.dev/shape"
	// ToolKey holds the name of the Tool whose pool the Pod was made for.
	ToolKey = "toolcell.dev/tool"
	// ExecutionKey and ExecutionUIDKey name the one execution that the Pod serves.
	ExecutionKey    = "toolcell.dev/execution"
	ExecutionUIDKey = "toolcell.dev/execution-uid"

	// SessionKey and SessionUIDKey name the one session that it serves instead.
	SessionKey    = "toolcell.dev/session"
	SessionUIDKey = "toolcell.dev/session-uid"
	// ExposedKey says how Toolcell's own NetworkPolicies left the Pod open for a time. Such a Pod serves no further.
	ExposedKey = "toolcell.dev/exposed"

	// mayCopyKey marks a Pod with an image volume that may be replaced by one with a copy of the runner.
	mayCopyKey = "toolcell.dev/may-copy-runner"

	// Container is the name of the container that runs the tool, and setupContainer of the one that prepares the Pod.
	Container      = "tool"
	setupContainer = "setup"
)

// Tool names the Tool whose pool a Pod was made for, if any.
func Tool(pod metav1.Object) string {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == toolKind {
		return owner.Name
	}
	return pod.GetAnnotations()[ToolKey]
}

// Unlabelled says how a change of its label has taken a Pod from under its NetworkPolicies, if one has.
func Unlabelled(pod *corev1.Pod, shape plan.Shape) string {
	if pod.Labels[Label] == labelFor(shape) {
		return ""
	}
	return "its label " + Label + ", which the NetworkPolicies select, was removed or changed; find what changes it"
}

func labelFor(shape plan.Shape) string {
	if shape.Networked {
		return Proxied
	}
	return Closed
}

// PodName is the name of a holder's cold Pod. Two attempts to create it collide, as they should.
func PodName(holder Holder) string { return name(holder.GetName(), holder.GetUID()) }

// name has a form that the admission policies reserve for the manager. A request to attach shows them only the name.
func name(owner string, unique types.UID) string {
	stem := strings.ReplaceAll(owner[:min(len(owner), 40)], ".", "-")
	return "toolcell-" + stem + "-" + wire.Sum([]byte(unique))[:12]
}

var reservedName = regexp.MustCompile(`^toolcell-[a-z0-9-]{1,40}-[0-9a-f]{12}$`)

// HasReservedName tells the manager's own Pods from those that someone else gave its labels.
func HasReservedName(pod *corev1.Pod) bool { return reservedName.MatchString(pod.Name) }

func ownedBy(kind string, owner metav1.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true),
	}}
}
