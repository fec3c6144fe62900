package e2b

import (
	"io"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

func newOutput() (_ *output, stdout, stderr *strings.Builder) {
	stdout, stderr = &strings.Builder{}, &strings.Builder{}
	return &output{to: map[client.Stream]io.Writer{client.Stdout: stdout, client.Stderr: stderr}}, stdout, stderr
}

func stateOf(status v1alpha1.ToolExecutionStatus) *client.Result {
	return &client.Result{ToolExecution: v1alpha1.ToolExecution{Status: status}}
}

func runningWithTail(offset int64, text string) *client.Result {
	return stateOf(v1alpha1.ToolExecutionStatus{Phase: v1alpha1.PhaseRunning, Stdout: "head", Stderr: "warning", StdoutTail: &v1alpha1.Tail{Offset: offset, Text: text}})
}

func TestOutputThatWasNotKeptIsSaidToBeMissing(t *testing.T) {
	out, stdout, stderr := newOutput()
	finished := stateOf(v1alpha1.ToolExecutionStatus{
		Phase: v1alpha1.PhaseSucceeded, Stdout: "headtail", Stderr: "warning", StdoutTruncated: new(true), StdoutHeadBytes: 4, StdoutBytes: new(int64(108)),
	})
	for _, state := range []*client.Result{runningWithTail(50, "middle"), finished} {
		if err := out.advance(t.Context(), state); err != nil {
			t.Fatal(err)
		}
	}
	if stdout.String() != "headtail" || !strings.HasPrefix(stderr.String(), "warning\n[toolcell: 100 bytes of stdout were not kept") {
		t.Errorf("stdout is %q, and stderr %q", stdout, stderr)
	}
}

func TestALateStreamStartsAtTheRecentOutput(t *testing.T) {
	out, stdout, stderr := newOutput()
	if err := out.joinLate(runningWithTail(50, "recent")); err != nil {
		t.Fatal(err)
	}
	if err := out.advance(t.Context(), runningWithTail(53, "ent and new")); err != nil {
		t.Fatal(err)
	}
	if stdout.String() != "recent and new" || stderr.String() != "warning" {
		t.Errorf("stdout is %q, and stderr %q", stdout, stderr)
	}
}

func TestACommandThatWasStoppedNeverEndsWithZero(t *testing.T) {
	for _, code := range []*int32{nil, new(int32(0)), new(int32(137))} {
		end := endOf(&v1alpha1.ToolExecutionStatus{Reason: v1alpha1.ReasonOutOfMemory, Message: "raise limits.memory", ExitCode: code})
		if end.ExitCode == 0 || end.Error != "OutOfMemory: raise limits.memory" {
			t.Errorf("got %+v", end)
		}
	}
}

func TestAFigureThatWasNotKeptIsSaidToBeMissing(t *testing.T) {
	lines, notes := resultLines(stateOf(v1alpha1.ToolExecutionStatus{
		Phase: v1alpha1.PhaseSucceeded, Displays: []v1alpha1.Display{{Text: "<Figure>", MediaType: "image/png", Size: 2 << 20}}, DisplaysOmitted: 2,
	}))
	if _, hasImage := lines[0]["png"]; hasImage || lines[0]["text"] != "<Figure>" || len(notes) != 1 || !strings.HasPrefix(notes[0], "3 results are missing") {
		t.Errorf("the lines are %v, and the notes %q", lines, notes)
	}
}
