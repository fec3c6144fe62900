package client

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Result is an execution. Its Status holds the outcome.
type Result struct{ v1alpha1.ToolExecution }

// Succeeded says whether the tool exited with 0, and kept to its output schema.
func (r *Result) Succeeded() bool { return r.Status.Phase == v1alpha1.PhaseSucceeded }

// SafeToRetry says that the execution has finished and its code never ran.
func (r *Result) SafeToRetry() bool {
	return r.Status.Finished() && meta.IsStatusConditionFalse(r.Status.Conditions, v1alpha1.ConditionStarted)
}

// Decode reads the stdout of a tool that succeeded as JSON.
func (r *Result) Decode(into any) error {
	if !r.Succeeded() {
		return fmt.Errorf("execution %s has no answer: %s: %s", r.Name, r.Status.Reason, r.Status.Message)
	}
	if cut := r.Status.StdoutTruncated; cut != nil && *cut {
		return fmt.Errorf("the stdout of execution %s was cut; %s", r.Name, r.AdviceForStreams())
	}
	return json.Unmarshal(r.Status.ExactStdout(), into)
}

// File returns the content of an output file.
func (r *Result) File(name string) ([]byte, error) {
	for _, f := range r.Status.Files {
		if f.Name == name && f.Kept() {
			return f.Base64, nil
		} else if f.Name == name {
			return nil, fmt.Errorf("%q has %d bytes, and was not kept; %s", name, f.Size, r.AdviceForFile(f))
		}
	}
	if omitted := r.Status.FilesOmitted; omitted > 0 {
		return nil, fmt.Errorf("execution %s lists no file %q, and %d files are not listed; return fewer, or an archive", r.Name, name, omitted)
	}
	return nil, fmt.Errorf("execution %s has no file %q", r.Name, name)
}
