package controllers

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/queue"
)

// restoreQueue rebuilds the queue before a new leader's first decision, so that the bounds and the order hold
// across a restart. Each execution's own reconcile then corrects its entry.
func (r *ExecutionReconciler) restoreQueue(ctx context.Context) error {
	r.restoring.Lock()
	defer r.restoring.Unlock()
	if r.restored {
		return nil
	}
	var executions v1alpha1.ToolExecutionList
	if err := r.Client.List(ctx, &executions, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	namespaces := r.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{corev1.NamespaceAll}
	}
	hasPod := map[types.NamespacedName]bool{}
	for _, namespace := range namespaces {
		// The cache may lack the last Pods of the leader before.
		var pods corev1.PodList
		if err := r.Live.List(ctx, &pods, client.InNamespace(namespace), client.HasLabels{sandboxpod.Label}); err != nil {
			return err
		}
		for _, pod := range pods.Items {
			name, _ := sandboxpod.Execution(&pod)
			hasPod[types.NamespacedName{Namespace: pod.Namespace, Name: name}] = true
		}
	}
	items := slices.Clone(executions.Items)
	slices.SortFunc(items, func(a, b v1alpha1.ToolExecution) int { return cmp.Compare(a.Name, b.Name) })
	for i := range items {
		t, status := ticket(&items[i]), &items[i].Status
		switch pending := !status.Finished() && status.Phase != v1alpha1.PhaseRunning; {
		case pending && (hasPod[t.Key] || status.AdmissionTime != nil):
			r.queue.Set(t, queue.Starting)
		case pending:
			r.queue.Set(t, queue.Waiting)
		case hasPod[t.Key]:
			r.queue.Set(t, queue.Running)
		}
	}
	r.restored = true
	return nil
}
