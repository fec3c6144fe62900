package result_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// showing is a kernel's run, with the frames in reverse since they come in no order.
func showing(limit, callBytes int, displays ...wire.Display) result.Run {
	run := committed(limit, callBytes)
	run.Plan.Kernel = &wire.Kernel{}
	for i, d := range slices.Backward(displays) {
		run.Frames = append(run.Frames, wire.Frame{Seq: int64(i + 1), Display: &d})
	}
	return run
}

func TestAnyCellFitsAndKeepsItsOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.SampledFrom([]int{1, 30, 1000, 256 << 10, 1 << 20}).Draw(t, "limit")
		count := rapid.SampledFrom([]int{1, 3, 101}).Draw(t, "displays")
		sizes := []int{0, 5, limit / count / 2, 2 * limit / count}
		text, image, stdout := content(t, "text", sizes...), content(t, "image", sizes...), content(t, "stdout", 0, limit/2, 2*limit)
		displays := slices.Repeat([]wire.Display{{Text: text, MediaType: "image/png", Data: image}}, count)
		displays[count-1].Result = true
		run := showing(limit, rapid.SampledFrom([]int{fullest, 0}).Draw(t, "call"), displays...)
		failure := wire.CellError{Name: "E", Value: string(text), Traceback: string(stdout)}
		run.Frames = append(append(run.Frames, wire.Frame{Error: &failure}), captured(wire.Stdout, stdout, limit)...)

		live := run.Progress()
		run.Execution.Status = live
		s := run.Ended(wire.End{Started: true, ExitCode: 1, StdoutBytes: int64(len(stdout)), Displays: int64(count + 2)}, now)
		checkSize(t, run, s)
		checkStream(t, stdout, live.ExactStdout(), s.ExactStdout(), s.StdoutBytes, s.StdoutTruncated, s.StdoutHeadBytes)
		if len(s.Displays) != count || !s.Displays[count-1].Result || s.DisplaysOmitted != 2 || s.Error.Name != "E" {
			t.Fatalf("got %d displays, %d omitted, and the error %+v", len(s.Displays), s.DisplaysOmitted, s.Error)
		}
		// A character of the text took at least a byte.
		used := len(s.ExactStdout()) + len([]rune(s.Error.Value+s.Error.Traceback))
		for _, d := range s.Displays {
			if used += len([]rune(d.Text)) + len(d.Base64); d.Size != int64(len(image)) || (len(d.Base64) > 0 && !bytes.Equal(d.Base64, image)) {
				t.Fatal("an image is altered")
			}
		}
		if used > limit {
			t.Fatalf("%d bytes are kept", used)
		}
	})
}

func TestNeitherAFloodNorALongTextCostsThePlotOrTheResult(t *testing.T) {
	const limit = 256 << 10
	run := showing(limit, 0,
		wire.Display{Text: bytes.Repeat([]byte("x"), limit), MediaType: "text/html", Data: make([]byte, 90_000)},
		wire.Display{Text: []byte("<Figure>"), MediaType: "image/png", Data: make([]byte, 50_000)},
		wire.Display{Text: []byte("42"), Result: true})
	run.Frames = append(run.Frames, captured(wire.Stdout, bytes.Repeat([]byte("y"), 3*limit), limit)...)
	s := run.Ended(wire.End{Started: true}, now)
	long, plot, value := s.Displays[0], s.Displays[1], s.Displays[2]
	if !long.Truncated || !strings.Contains(long.Text, "[left out]") || long.Kept() || !plot.Kept() || value.Text != "42" || len(s.Stdout) < limit/2 {
		t.Errorf("got %d bytes of stdout and %d of text; plot kept: %v; result %q", len(s.Stdout), len(long.Text), plot.Kept(), value.Text)
	}
}

func TestOnlyAFailedCellHasAnErrorAndOnlyAKernelHasDisplays(t *testing.T) {
	run := showing(1000, 0, wire.Display{Text: []byte("a"), MediaType: "../x", Data: []byte("b")})
	run.Frames = append(run.Frames, wire.Frame{Error: &wire.CellError{Name: "Forged"}})
	if s := run.Ended(wire.End{Started: true}, now); s.Error != nil || len(s.Displays) != 1 || s.Displays[0].MediaType != "" || s.Displays[0].Base64 != nil {
		t.Errorf("got %+v", s)
	}
	run.Plan.Kernel = nil
	if s := run.Ended(wire.End{Started: true, ExitCode: 1}, now); s.Error != nil || s.Displays != nil {
		t.Errorf("got %+v", s)
	}
}

func TestTheLastWordsOfAToolWithASecretAreInNoMessage(t *testing.T) {
	p := &plan.Plan{Prestart: true}
	ended := wire.Readiness{Stop: wire.Stop{Cause: wire.NotWaiting, Detail: "it exited with code 1"}, LastWords: "hunter2"}
	if got := result.PrestartFailure(p, ended); got.Reason != v1alpha1.ReasonPrestartFailed || !strings.Contains(got.Message, "hunter2") {
		t.Errorf("without a Secret, got %+v", got)
	}
	p.Shape.Secrets = []v1alpha1.ToolEnvVar{{Name: "PASSWORD"}}
	if got := result.PrestartFailure(p, ended); strings.Contains(got.Message, "hunter2") || !strings.Contains(got.Message, "code 1") {
		t.Errorf("with a Secret, got %+v", got)
	}
}
