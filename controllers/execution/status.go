package execution

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/start"
)

// writeStatus is the only write to an execution's status. It fails with a conflict unless the execution is as observed.
func (r *Reconciler) writeStatus(ctx context.Context, s snapshot, status v1alpha1.ToolExecutionStatus) error {
	// The API server takes only the status from this object, so the call need not be sent back.
	written := identityOf(s.execution)
	written.Status = *status.DeepCopy()
	if !s.committed() {
		r.NameCaller(ctx, s.execution, &written.Status.Caller, written.Status.Receipt)
	}
	switch err := r.Client.Status().Update(ctx, written); {
	case apierrors.IsNotFound(err):
		return start.ErrOvertaken
	case err != nil && !apierrors.IsConflict(err) && status.Reason == v1alpha1.ReasonInvalidInput && plan.EncodedSize(s.execution) > plan.MaxObjectBytes:
		return errors.Join(err, r.deleteOversized(ctx, s.execution, status))
	case err != nil:
		return err
	}
	now := time.Now()
	remembered := r.memory.update(s.key, func(m *recollection) {
		m.written, m.writtenAt = Trim(written), now
		if status.Phase == v1alpha1.PhaseRunning && !s.committed() {
			m.times.Committed = now
		}
		m.running = auditedIfDeleted(written)
	})
	r.report(ctx, s, written, remembered)
	return nil
}

// deleteOversized deletes an execution that fills etcd's limit by itself. It can never hold an answer, and its
// deletion at least ends the caller's wait.
func (r *Reconciler) deleteOversized(ctx context.Context, execution *v1alpha1.ToolExecution, status v1alpha1.ToolExecutionStatus) error {
	r.Recorder.Eventf(execution, nil, corev1.EventTypeWarning, string(status.Reason), "Delete", "%s", status.Message)
	return r.Client.Delete(ctx, identityOf(execution), client.Preconditions{UID: &execution.UID})
}

func identityOf(e *v1alpha1.ToolExecution) *v1alpha1.ToolExecution {
	return &v1alpha1.ToolExecution{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: e.Name, UID: e.UID, ResourceVersion: e.ResourceVersion}}
}
