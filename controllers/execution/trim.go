package execution

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
)

const (
	// smallExecutionBytes is the size up to which the cache keeps a waiting execution whole, which saves it a read.
	smallExecutionBytes = 4 << 10
	// trimmedMark is on the cache's copy of one that it does not. It is never stored.
	trimmedMark = "toolcell.dev/trimmed"
)

// blankUploads stand for the uploads of every trimmed execution, and are never modified.
var blankUploads = slices.Repeat([]v1alpha1.InputFile{{Size: new(int64(0))}}, v1alpha1.MaxFiles)

// Trim returns what the cache keeps of an execution, so that the manager's memory follows the calls that run, and
// neither those that wait nor the results that are stored.
func Trim(e *v1alpha1.ToolExecution) *v1alpha1.ToolExecution {
	if !e.Status.Finished() && (e.Status.Phase == v1alpha1.PhaseRunning || plan.EncodedSize(e) <= smallExecutionBytes) {
		return e
	}
	kept := identityOf(e)
	kept.CreationTimestamp, kept.DeletionTimestamp = e.CreationTimestamp, e.DeletionTimestamp
	if e.Status.Finished() {
		kept.Spec.TTLSecondsAfterFinished = e.Spec.TTLSecondsAfterFinished
		kept.Status = v1alpha1.ToolExecutionStatus{Phase: e.Status.Phase, CompletionTime: e.Status.CompletionTime}
		return kept
	}

	// What stays is what a place in the queue or in a session and the shape of a Pod depend on.
	metav1.SetMetaDataAnnotation(&kept.ObjectMeta, trimmedMark, "true")
	if caller := e.Annotations[v1alpha1.CallerAnnotation]; caller != "" {
		kept.Annotations[v1alpha1.CallerAnnotation] = caller // It may end before it is read whole.
	}
	call := &e.Spec.Call
	kept.Spec, kept.Status = e.Spec, e.Status
	kept.Spec.Call = v1alpha1.Call{
		Command:        slices.Clone(call.Command[:min(len(call.Command), 1)]),
		FilesFrom:      call.FilesFrom,
		TimeoutSeconds: call.TimeoutSeconds, StartTimeoutSeconds: call.StartTimeoutSeconds, QueueTimeoutSeconds: call.QueueTimeoutSeconds,
	}
	// Of its files, only the number of uploads does.
	if uploads := min(plan.CountUploads(call), len(blankUploads)); uploads > 0 {
		kept.Spec.Call.Files = blankUploads[:uploads:uploads]
	}
	if sandbox := e.Spec.Sandbox; sandbox != nil && len(sandbox.Command) > 1 {
		kept.Spec.Sandbox = new(*sandbox)
		kept.Spec.Sandbox.Command = []string{sandbox.Command[0]}
	}
	return kept
}

// lacksBody says that an execution which has yet to be committed must be read from the API server before it can be.
func lacksBody(e *v1alpha1.ToolExecution) bool {
	return e != nil && isPending(e) && e.Annotations[trimmedMark] != ""
}

func isPending(e *v1alpha1.ToolExecution) bool {
	return e.Status.Phase == "" || e.Status.Phase == v1alpha1.PhasePending
}
