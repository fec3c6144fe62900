package execution

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/result"
)

// report tells of a status that was just stored. Each Event is a write to etcd, so an untroubled call makes one, and a
// call in a session none.
func (r *Reconciler) report(ctx context.Context, before snapshot, execution *v1alpha1.ToolExecution, remembered recollection) {
	status := &execution.Status
	if status.Phase == v1alpha1.PhaseRunning && !before.committed() && remembered.attempts.Pooled {
		r.Telemetry.Claimed(status.Receipt.Start)
	}
	if status.Reason == v1alpha1.ReasonStarting {
		// A seal that is late is only a slow policy engine. If it never comes, the final Event says so.
		reason := result.Obstacle(*status).Reason
		if reason != v1alpha1.ReasonStarting && reason != v1alpha1.ReasonNetworkNotIsolated && reason != result.Obstacle(before.status()).Reason {
			r.Recorder.Eventf(execution, nil, corev1.EventTypeWarning, string(reason), "Start", "%s", status.Message)
		}
	}
	if !status.Finished() {
		return
	}
	kind := corev1.EventTypeWarning
	if status.Phase == v1alpha1.PhaseSucceeded {
		kind = corev1.EventTypeNormal
	}
	if !before.inSession() {
		r.Recorder.Eventf(execution, nil, kind, string(status.Reason), "Finish", "%s", status.Message)
	}
	audit(ctx, execution)
	times := remembered.times
	times.Admitted, times.Finished = remembered.attempts.AdmittedAt, remembered.writtenAt
	if before.inSession() {
		times.Admitted = times.Committed
	}
	r.Telemetry.Finished(execution, times)
}

// auditedIfDeleted is what the audit line would say of an execution that was deleted now. It is nil unless that runs.
func auditedIfDeleted(execution *v1alpha1.ToolExecution) *v1alpha1.ToolExecution {
	if execution.Status.Phase != v1alpha1.PhaseRunning {
		return nil
	}
	return &v1alpha1.ToolExecution{
		ObjectMeta: metav1.ObjectMeta{UID: execution.UID},
		Spec:       v1alpha1.ToolExecutionSpec{ToolRef: execution.Spec.ToolRef, SessionRef: execution.Spec.SessionRef},
		Status: v1alpha1.ToolExecutionStatus{
			Phase: v1alpha1.PhaseFailed, Reason: "Deleted", Caller: execution.Status.Caller, Receipt: execution.Status.Receipt,
			Conditions: []metav1.Condition{{Type: v1alpha1.ConditionStarted, Status: metav1.ConditionUnknown}},
		},
	}
}

// audit logs what ran, where and with what outcome. It holds a hash of the call, and none of its content.
func audit(ctx context.Context, execution *v1alpha1.ToolExecution) {
	status := &execution.Status
	log.FromContext(ctx).WithName("audit").Info("execution finished",
		"uid", execution.UID, "caller", status.Caller, "tool", toolOf(execution), "session", sessionOf(execution), "phase", status.Phase, "reason", status.Reason,
		"started", meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStarted).Status,
		"exitCode", status.ExitCode, "stdoutBytes", status.StdoutBytes, "stderrBytes", status.StderrBytes,
		"usage", status.Usage, "egress", status.Egress, "receipt", status.Receipt)
}
