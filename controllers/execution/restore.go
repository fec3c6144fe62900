package execution

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/start"
)

// RestoreQueue rebuilds the queue before a new leader's first decision, so that the bounds and the order hold
// across a restart. Each execution's own reconcile then corrects its entry.
func (r *Reconciler) RestoreQueue(ctx context.Context) error {
	var list v1alpha1.ToolExecutionList
	if err := r.Client.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var stored []start.Stored
	for i := range list.Items {
		if e := &list.Items[i]; e.Spec.SessionRef == nil {
			stored = append(stored, start.Stored{Holder: e, AwaitsCommit: isPending(e), Admitted: e.Status.AdmissionTime != nil})
		}
	}
	r.Restore(sandboxpod.ExecutionKind, stored)
	return nil
}
