package client

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Result is an execution. Its Status holds the outcome.
//
// Only the pointer that a Client returned can fetch output from the store. For a copy or a literal, use Client.Result.
type Result struct{ v1alpha1.ToolExecution }

// Succeeded says whether the tool exited with 0, and kept to its output schema.
func (r *Result) Succeeded() bool { return r.Status.Phase == v1alpha1.PhaseSucceeded }

// SafeToRetry says that the execution has finished and its code never ran.
func (r *Result) SafeToRetry() bool {
	return r.Status.Finished() && meta.IsStatusConditionFalse(r.Status.Conditions, v1alpha1.ConditionStarted)
}

// ExpiresAtOnce says that the execution, and its stored output, go about a second after it finishes.
func (r *Result) ExpiresAtOnce() bool { return ptr.Deref(r.Spec.TTLSecondsAfterFinished, 1) == 0 }

// Decode reads the whole stdout of a tool that succeeded as JSON.
func (r *Result) Decode(into any) error {
	if !r.Succeeded() {
		return fmt.Errorf("execution %s has no answer: %s: %s", r.Name, r.Status.Reason, r.Status.Message)
	}
	stdout, err := readAll(r.OpenStream(context.Background(), Stdout))
	if err != nil {
		return err
	}
	return json.Unmarshal(stdout, into)
}

// File returns the content of an output file of any size. OpenFile and SaveFile take a context, and do not hold it in memory.
func (r *Result) File(name string) ([]byte, error) {
	return readAll(r.OpenFile(context.Background(), name))
}
