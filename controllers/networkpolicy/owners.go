package networkpolicy

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/internal/manager/binding"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=toolexecutions.toolcell.dev,verbs=get

// The admission plugin OwnerReferencesPermissionEnforcement lets only those who may delete an object change its owners.
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,resourceNames=toolcell-deny-all;toolcell-allow-proxy,verbs=delete

// owners returns the owners that a policy should have, and whether it is of no more use because Toolcell's CRD is gone.
//
// Making each Pod an owner would cost two writes for each, and every write has the policy engine of every node start over.
func (r *Reconciler) owners(ctx context.Context, policy *networkingv1.NetworkPolicy) (owners []metav1.OwnerReference, useless bool, _ error) {
	owners = slices.Clone(policy.OwnerReferences)
	if needed, err := r.closesACall(ctx, policy); needed || err != nil {
		return slices.DeleteFunc(owners, binding.IsInstall), false, err
	}
	if !slices.ContainsFunc(owners, binding.IsInstall) {
		install, err := r.Pods.Install(ctx)
		if err != nil {
			return owners, apierrors.IsNotFound(err) && r.sawInstall.Load(), client.IgnoreNotFound(err)
		}
		owners = append(owners, install)
	}
	r.sawInstall.Store(true)
	return owners, false, nil
}

// closesACall says that the policy is all that keeps a tool from the network, so that an uninstall must leave it.
func (r *Reconciler) closesACall(ctx context.Context, policy *networkingv1.NetworkPolicy) (bool, error) {
	if !sandboxpod.OutlastsItsPods(policy) {
		return false, nil
	}
	var pods corev1.PodList
	err := r.Cache.List(ctx, &pods, client.InNamespace(policy.Namespace), client.MatchingLabels{sandboxpod.Label: sandboxpod.Proxied}, client.UnsafeDisableDeepCopy)
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return sandboxpod.FitsItsHolder(&pod) }), err
}

// servesACall is false for nil, which stands for a Pod that is new or gone.
func servesACall(object client.Object) bool {
	pod, _ := object.(*corev1.Pod)
	return pod != nil && sandboxpod.FitsItsHolder(pod)
}
