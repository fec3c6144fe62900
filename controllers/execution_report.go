package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/result"
)

// report tells of a status that was just stored. Each Event is a write to etcd, so an untroubled call makes one.
func (r *ExecutionReconciler) report(ctx context.Context, before *v1alpha1.ToolExecutionStatus, o *observed) {
	execution, status := o.execution, o.status()
	r.trackRunning(ctx, o.key, execution)
	if status.Phase == v1alpha1.PhaseRunning && before.Phase != v1alpha1.PhaseRunning {
		if o.times.Committed = o.lastWrite; o.pooled {
			r.Telemetry.Claimed(status.Receipt.Start)
		}
	}
	if status.Reason == v1alpha1.ReasonStarting {
		if reason := result.Obstacle(*status).Reason; reason != v1alpha1.ReasonStarting && reason != result.Obstacle(*before).Reason {
			r.recorder.Eventf(execution, nil, corev1.EventTypeWarning, string(reason), "Start", "%s", status.Message)
		}
	}
	if !status.Finished() {
		return
	}
	kind := corev1.EventTypeWarning
	if status.Phase == v1alpha1.PhaseSucceeded {
		kind = corev1.EventTypeNormal
	}
	r.recorder.Eventf(execution, nil, kind, string(status.Reason), "Finish", "%s", status.Message)
	audit(ctx, execution)
	o.times.Finished = o.lastWrite
	r.Telemetry.Finished(execution, o.times)
}

// trackRunning writes the audit line of a call that ran and was deleted before it finished, so that an agent cannot
// hide one that way. execution is the latest under its name, or nil.
func (r *ExecutionReconciler) trackRunning(ctx context.Context, key types.NamespacedName, execution *v1alpha1.ToolExecution) {
	known := r.memory.recall(key).running
	if known != nil && (execution == nil || execution.UID != known.UID) {
		audit(ctx, known)
	}
	var running *v1alpha1.ToolExecution
	if execution != nil && execution.Status.Phase == v1alpha1.PhaseRunning {
		running = &v1alpha1.ToolExecution{
			ObjectMeta: metav1.ObjectMeta{UID: execution.UID},
			Spec:       v1alpha1.ToolExecutionSpec{ToolRef: execution.Spec.ToolRef},
			Status: v1alpha1.ToolExecutionStatus{
				Phase: v1alpha1.PhaseFailed, Reason: "Deleted", Receipt: execution.Status.Receipt,
				Conditions: []metav1.Condition{{Type: v1alpha1.ConditionStarted, Status: metav1.ConditionUnknown}},
			},
		}
	}
	if known != nil || running != nil {
		r.memory.update(key, func(m *recollection) { m.running = running })
	}
}

// audit logs what ran, where and with what outcome. It holds a hash of the call, and none of its content.
func audit(ctx context.Context, execution *v1alpha1.ToolExecution) {
	status, tool := &execution.Status, ""
	if execution.Spec.ToolRef != nil {
		tool = execution.Spec.ToolRef.Name
	}
	log.FromContext(ctx).WithName("audit").Info("execution finished",
		"uid", execution.UID, "tool", tool, "phase", status.Phase, "reason", status.Reason,
		"started", meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStarted).Status,
		"exitCode", status.ExitCode, "stdoutBytes", status.StdoutBytes, "stderrBytes", status.StderrBytes,
		"usage", status.Usage, "egress", status.Egress, "receipt", status.Receipt)
}
