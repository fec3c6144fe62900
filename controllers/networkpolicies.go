package controllers

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

// PolicyRestorer puts back a NetworkPolicy of Toolcell's that was deleted or edited.
type PolicyRestorer struct{ Cluster }

// Reconcile restores the policy that the request names, unless its namespace is being deleted.
func (r *PolicyRestorer) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	namespace, err := find[corev1.Namespace](ctx, r.Client, client.ObjectKey{Name: request.Namespace})
	wanted := r.Settings.OwnPolicy(request.Namespace, request.Name)
	if err != nil || namespace == nil || namespace.DeletionTimestamp != nil || wanted == nil {
		return ctrl.Result{}, err
	}
	written, err := r.ensurePolicy(ctx, wanted)
	if written {
		log.FromContext(ctx).Info("restored a NetworkPolicy that was deleted or edited")
		r.Telemetry.PolicyRestored()
	}
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return ctrl.Result{}, nil
	}
	return retryConflict(err)
}

func (c Cluster) ensurePolicies(ctx context.Context, pod *corev1.Pod) error {
	for _, policy := range c.Settings.Policies(pod) {
		if _, err := c.ensurePolicy(ctx, policy); err != nil {
			return err
		}
	}
	return nil
}

// ensurePolicy is the only write to a NetworkPolicy. It marks the Pods that were exposed before it removes the evidence.
func (c Cluster) ensurePolicy(ctx context.Context, wanted *networkingv1.NetworkPolicy) (written bool, _ error) {
	cached, err := find[networkingv1.NetworkPolicy](ctx, c.Client, client.ObjectKeyFromObject(wanted))
	if err != nil || (cached != nil && equality.Semantic.DeepEqual(cached.Spec, wanted.Spec)) {
		return false, err
	}
	// The Pods are read first. Each was created after its policies, so a policy that is then missing was deleted.
	var pods corev1.PodList
	if err := c.Live.List(ctx, &pods, client.InNamespace(wanted.Namespace), client.MatchingLabels{sandboxpod.Label: sandboxpod.Proxied}); err != nil {
		return false, err
	}
	var policies networkingv1.NetworkPolicyList
	if err := c.Live.List(ctx, &policies, client.InNamespace(wanted.Namespace)); err != nil {
		return false, err
	}
	c.markExposed(ctx, pods.Items, policies.Items)

	i := slices.IndexFunc(policies.Items, func(policy networkingv1.NetworkPolicy) bool { return policy.Name == wanted.Name })
	if i < 0 {
		err = c.Client.Create(ctx, wanted)
		return err == nil, client.IgnoreAlreadyExists(err)
	}
	policy := &policies.Items[i]
	if equality.Semantic.DeepEqual(policy.Spec, wanted.Spec) {
		return false, nil
	}
	policy.Spec = wanted.Spec
	err = c.Client.Update(ctx, policy)
	return err == nil, err
}

// markExposed deletes a Pod that it cannot mark. It returns no error, since nothing may keep a policy from being restored.
func (c Cluster) markExposed(ctx context.Context, pods []corev1.Pod, policies []networkingv1.NetworkPolicy) {
	var writes errgroup.Group
	writes.SetLimit(16)
	for i := range pods {
		pod := &pods[i]
		how := c.Settings.Exposure(pod, policies, c.Clock.Now())
		if how == "" || pod.Annotations[sandboxpod.ExposedKey] != "" || !sandboxpod.HasReservedName(pod) {
			continue
		}
		patch := client.MergeFrom(pod.DeepCopy())
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, sandboxpod.ExposedKey, how)
		writes.Go(func() error {
			if err := c.Client.Patch(ctx, pod, patch); client.IgnoreNotFound(err) != nil {
				return c.deletePod(ctx, pod, client.Preconditions{UID: &pod.UID})
			}
			return nil
		})
	}
	if err := writes.Wait(); err != nil {
		log.FromContext(ctx).Error(err, "a Pod that was exposed can be neither marked nor deleted")
	}
}
