package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// createPod creates a Pod, after the NetworkPolicies that close it.
func (c Cluster) createPod(ctx context.Context, pod *corev1.Pod) error {
	for _, policy := range c.Settings.Policies(pod) {
		if err := c.ensurePolicy(ctx, policy); err != nil {
			return err
		}
	}
	return c.Client.Create(ctx, pod)
}

func (c Cluster) ensurePolicy(ctx context.Context, wanted *networkingv1.NetworkPolicy) error {
	policy, err := find[networkingv1.NetworkPolicy](ctx, c.Client, client.ObjectKeyFromObject(wanted))
	switch {
	case err != nil:
		return err
	case policy == nil:
		return client.IgnoreAlreadyExists(c.Client.Create(ctx, wanted))
	case !equality.Semantic.DeepEqual(policy.Spec, wanted.Spec):
		policy.Spec = wanted.Spec
		return c.Client.Update(ctx, policy)
	}
	return nil
}

// deletePod skips the grace period. There is nothing to shut down, and a dead node would never confirm it.
func (c Cluster) deletePod(ctx context.Context, pod *corev1.Pod, unchanged client.Preconditions) error {
	err := client.IgnoreNotFound(c.Client.Delete(ctx, pod, unchanged, client.GracePeriodSeconds(0)))
	if err == nil {
		c.Links.Close(pod.UID)
	}
	return err
}
