package harness

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Expectation checks an execution. The first check that fails ends the test, and prints the result.
type Expectation struct {
	t         testing.TB
	execution *v1alpha1.ToolExecution
	status    *v1alpha1.ToolExecutionStatus
}

// Expect begins a chain of checks.
func Expect(t testing.TB, execution *v1alpha1.ToolExecution) Expectation {
	return Expectation{t, execution, &execution.Status}
}

// That is a check of the caller's own. The text completes "want ...".
func (e Expectation) That(holds bool, want string, args ...any) Expectation {
	e.t.Helper()
	if !holds {
		e.t.Fatalf("want %s\n%s", fmt.Sprintf(want, args...), describe(e.execution))
	}
	return e
}

// Completed checks that the tool exited with 0.
func (e Expectation) Completed() Expectation {
	e.t.Helper()
	return e.That(e.status.Phase == v1alpha1.PhaseSucceeded && e.status.Reason == v1alpha1.ReasonCompleted, "Succeeded/Completed").ExitCode(0)
}

// Failed checks that the execution failed for the reason.
func (e Expectation) Failed(reason v1alpha1.Reason) Expectation {
	e.t.Helper()
	return e.That(e.status.Phase == v1alpha1.PhaseFailed && e.status.Reason == reason, "Failed/%s", reason)
}

// ExitCode checks the exit code.
func (e Expectation) ExitCode(code int32) Expectation {
	e.t.Helper()
	return e.That(ptr.Equal(e.status.ExitCode, &code), "exit code %d", code)
}

// Stdout checks all of stdout.
func (e Expectation) Stdout(text string) Expectation {
	e.t.Helper()
	return e.That(e.status.Stdout == text, "stdout %s", excerpt(text))
}

// Stderr checks all of stderr.
func (e Expectation) Stderr(text string) Expectation {
	e.t.Helper()
	return e.That(e.status.Stderr == text, "stderr %s", excerpt(text))
}

// StderrHas checks a part of stderr.
func (e Expectation) StderrHas(part string) Expectation {
	e.t.Helper()
	return e.That(strings.Contains(e.status.Stderr, part), "%q in stderr", part)
}

// MessageHas checks a part of the message.
func (e Expectation) MessageHas(part string) Expectation {
	e.t.Helper()
	return e.That(strings.Contains(e.status.Message, part), "%q in the message", part)
}

// Files checks the names of all the output files, in order.
func (e Expectation) Files(names ...string) Expectation {
	e.t.Helper()
	return e.That(slices.Equal(fileNames(e.status), names), "files %q", names)
}

// Condition checks the status of one condition.
func (e Expectation) Condition(kind string, status metav1.ConditionStatus) Expectation {
	e.t.Helper()
	return e.That(meta.IsStatusConditionPresentAndEqual(e.status.Conditions, kind, status), "%s=%s among %+v", kind, status, e.status.Conditions)
}

func fileNames(s *v1alpha1.ToolExecutionStatus) (names []string) {
	for _, f := range s.Files {
		names = append(names, f.Name)
	}
	return names
}

func describe(execution *v1alpha1.ToolExecution) string {
	s := &execution.Status
	code := "none"
	if s.ExitCode != nil {
		code = fmt.Sprint(*s.ExitCode)
	}
	return fmt.Sprintf("%s/%s is %s/%s, exit code %s\nmessage: %s\nstdout (%d bytes): %s\nstderr (%d bytes): %s\nfiles (%d omitted): %s",
		execution.Namespace, execution.Name, s.Phase, s.Reason, code, s.Message,
		ptr.Deref(s.StdoutBytes, 0), excerpt(s.Stdout), ptr.Deref(s.StderrBytes, 0), excerpt(s.Stderr),
		s.FilesOmitted, excerpt(strings.Join(fileNames(s), " ")))
}

func excerpt(text string) string {
	const end = 600
	if len(text) <= 2*end {
		return fmt.Sprintf("%q", text)
	}
	return fmt.Sprintf("%q ... %q", text[:end], text[len(text)-end:])
}
