package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/internal/manager/link"
)

// createPod creates a Pod, after the NetworkPolicies that close it.
func (c Cluster) createPod(ctx context.Context, pod *corev1.Pod) error {
	if err := c.ensurePolicies(ctx, pod); err != nil {
		return err
	}
	return c.Client.Create(ctx, pod)
}

// deletePod skips the grace period. There is nothing to shut down, and a dead node would never confirm it.
func (c Cluster) deletePod(ctx context.Context, pod *corev1.Pod, unchanged client.Preconditions) error {
	err := client.IgnoreNotFound(c.Client.Delete(ctx, pod, unchanged, client.GracePeriodSeconds(0)))
	if err == nil {
		c.Links.Close(pod.UID)
	}
	return err
}

// warmPods is the cluster as package pool sees it.
type warmPods struct{ Cluster }

func (w warmPods) Warm(ctx context.Context, tool types.NamespacedName) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := w.Client.List(ctx, &pods, client.InNamespace(tool.Namespace), client.MatchingFields{byPool: tool.Name}, client.UnsafeDisableDeepCopy)
	return pods.Items, err
}

func (w warmPods) Create(ctx context.Context, pod *corev1.Pod) error { return w.createPod(ctx, pod) }

func (w warmPods) Replace(ctx context.Context, pod, with *corev1.Pod) error {
	// This asks the API server to stop tracking field owners, which is a good part of what a Pod's patch costs it.
	with.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	return w.Client.Patch(ctx, with, client.MergeFromWithOptions(pod, client.MergeFromWithOptimisticLock{}))
}

func (w warmPods) Delete(ctx context.Context, pod *corev1.Pod) error {
	return w.deletePod(ctx, pod, client.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion})
}

func (w warmPods) View(pod types.UID) link.View { return w.Links.View(pod) }
