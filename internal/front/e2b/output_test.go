package e2b

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/pkg/client"
)

// outputWith has a sandbox that replays a stream, or fails to, and an execution whose result is finished.
func outputWith(stream string, failure error, finished *client.Result) (_ *output, stdout, stderr *strings.Builder) {
	stdout, stderr = &strings.Builder{}, &strings.Builder{}
	out := (&API{}).newOutput(sandbox{}, stdout, stderr)
	out.replay = func(_ context.Context, to io.Writer, part wire.Replay) (int64, error) {
		if failure != nil {
			return 0, failure
		}
		if _, valid := wire.ParseReplay(part.Command()); !valid {
			return 0, errDropped
		}
		return io.Copy(to, strings.NewReader(stream[part.Offset:][:part.Length]))
	}
	out.await = func(context.Context, *client.Result) (*client.Result, error) { return finished, nil }
	return out, stdout, stderr
}

func stateOf(status v1alpha1.ToolExecutionStatus) *client.Result {
	return &client.Result{ToolExecution: v1alpha1.ToolExecution{Status: status}}
}

func TestAGapInTheStatusIsFilledOrSaidToBeMissing(t *testing.T) {
	whole := "head" + strings.Repeat("0123456789", wire.MaxReplayBytes/4) + "tail"
	running := stateOf(v1alpha1.ToolExecutionStatus{Phase: v1alpha1.PhaseRunning, Stdout: "head", StdoutTail: &v1alpha1.Tail{Offset: int64(len(whole) - 4), Text: "tail"}})
	kept := stateOf(v1alpha1.ToolExecutionStatus{Phase: v1alpha1.PhaseSucceeded, Stdout: whole})
	cut := stateOf(v1alpha1.ToolExecutionStatus{
		Phase: v1alpha1.PhaseSucceeded, Stdout: "headtail", StdoutTruncated: new(true), StdoutHeadBytes: 4, StdoutBytes: new(int64(len(whole))),
	})
	note := fmt.Sprintf("\n[toolcell: %d bytes of stdout were not kept; print less, or write them to a file]\n", len(whole)-8)
	for _, c := range []struct {
		name           string
		failure        error
		finished       *client.Result
		stdout, stderr string
	}{
		{"by replays", nil, cut, whole, ""},
		{"by the result of an execution that has just ended", errNotRunning, kept, whole, ""},
		{"not at all, since the sandbox has dropped it", errDropped, cut, "headtail", note},
		{"not at all, since the result lacks it", errNotRunning, cut, "headtail", note},
	} {
		out, stdout, stderr := outputWith(whole, c.failure, c.finished)
		if err := errors.Join(out.advance(t.Context(), running), out.advance(t.Context(), c.finished)); err != nil || stdout.String() != c.stdout || stderr.String() != c.stderr {
			t.Errorf("%s: stdout has %d bytes, and stderr is %q (%v)", c.name, stdout.Len(), stderr, err)
		}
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
