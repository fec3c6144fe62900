package session

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// reasonDeleted is for the audit line and the metric of a session that has no status to end in.
const reasonDeleted v1alpha1.Reason = "Deleted"

// report tells of a status that was just stored.
func (r *Reconciler) report(ctx context.Context, before snapshot, session *v1alpha1.ToolSession) {
	status := &session.Status
	switch {
	case status.Finished():
		kind := corev1.EventTypeWarning
		if status.Reason == v1alpha1.ReasonClosed || status.Reason == v1alpha1.ReasonIdle || status.Reason == v1alpha1.ReasonExpired {
			kind = corev1.EventTypeNormal
		}
		r.Recorder.Eventf(session, nil, kind, string(status.Reason), "End", "%s", status.Message)
		r.reportEnd(ctx, session, status.Reason)
	case awaitsCommit(before.session) && !awaitsCommit(session):
		if before.Attempts.Pooled {
			r.Telemetry.Claimed(status.Receipt.Start)
		}
		audit(ctx, "session started", session, status.Reason)
	}
}

// reportDeleted keeps an agent from hiding a session by deleting it.
func (r *Reconciler) reportDeleted(ctx context.Context, last *v1alpha1.ToolSession) {
	if !awaitsCommit(last) && !last.Status.Finished() {
		r.reportEnd(ctx, last, reasonDeleted)
	}
}

func (r *Reconciler) reportEnd(ctx context.Context, session *v1alpha1.ToolSession, reason v1alpha1.Reason) {
	audit(ctx, "session ended", session, reason)
	r.Telemetry.SessionEnded(reason)
}

// audit holds a hash of the session's variables, and none of their values. Each call has a line of its own.
func audit(ctx context.Context, what string, session *v1alpha1.ToolSession, reason v1alpha1.Reason) {
	status := &session.Status
	log.FromContext(ctx).WithName("audit").Info(what,
		"uid", session.UID, "caller", status.Caller, "tool", session.Spec.ToolRef.Name, "reason", reason, "calls", status.Calls,
		"egress", status.Egress, "receipt", status.Receipt)
}
