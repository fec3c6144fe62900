package execution

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

// RestoreQueue rebuilds the queue before a new leader's first decision, so that the bounds and the order hold
// across a restart. Each execution's own reconcile then corrects its entry.
func (r *Reconciler) RestoreQueue(ctx context.Context) error {
	var list v1alpha1.ToolExecutionList
	if err := r.Client.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	slices.SortFunc(list.Items, func(a, b v1alpha1.ToolExecution) int { return strings.Compare(a.Name, b.Name) })
	havePods := map[string][]string{}
	for i := range list.Items {
		e := &list.Items[i]
		if e.Spec.SessionRef != nil {
			continue
		}
		if _, listed := havePods[e.Namespace]; !listed {
			havePods[e.Namespace] = r.Pods.Holders(e.Namespace, sandboxpod.ExecutionKind)
		}
		_, hasPod := slices.BinarySearch(havePods[e.Namespace], e.Name)
		r.Restore(e, isPending(e), e.Status.AdmissionTime != nil, hasPod)
	}
	return nil
}
