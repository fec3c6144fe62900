package result_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

var now = time.Unix(1700000000, 0)

// committed is a running execution whose call takes about callBytes as JSON.
func committed(limit, callBytes int) result.Run {
	p := &plan.Plan{Shape: plan.Shape{Limits: wire.Limits{OutputBytes: int64(limit)}}}
	e := &v1alpha1.ToolExecution{Spec: v1alpha1.ToolExecutionSpec{Call: v1alpha1.Call{Stdin: new(strings.Repeat("x", callBytes))}}}
	e.Status = result.Committed(e.Status, &v1alpha1.Receipt{}, p.Terms(), now, now)
	return result.Run{Execution: e, Plan: p}
}

// fullest is the size of the largest call that a plan accepts.
const fullest = plan.MaxObjectBytes - 64<<10

// captured is what a runner sends of a stream, with the tail first since frames come in no order.
func captured(id wire.Stream, data []byte, limit int) []wire.Frame {
	head := min(len(data), limit)
	tail := max(head, len(data)-limit/2-1)
	return []wire.Frame{
		{Output: &wire.Output{Stream: id, Offset: int64(tail), Data: data[tail:]}},
		{Output: &wire.Output{Stream: id, Data: data[:head]}},
	}
}

func files(n int, name string, data []byte) (frames []wire.Frame) {
	for i := range n {
		frames = append(frames, wire.Frame{File: &wire.File{Name: fmt.Sprint(name, i), Size: int64(len(data)), SHA256: wire.Sum(data), Data: data}})
	}
	return frames
}

func content(t *rapid.T, label string, sizes ...int) []byte {
	unit := rapid.OneOf(
		rapid.SliceOfN(rapid.Byte(), 1, 23),
		rapid.SampledFrom([][]byte{{0}, []byte("<<<<<<<<<<<\xff"), []byte("a€😀\u2028\n")}),
	).Draw(t, label)
	size := rapid.SampledFrom(sizes).Draw(t, label+" size")
	return bytes.Repeat(unit, size/len(unit)+1)[:size]
}

func checkSize(t rapid.TB, run result.Run, s result.Status) {
	stored := *run.Execution
	stored.Status = s
	if size := plan.EncodedSize(&stored); size > plan.MaxObjectBytes {
		t.Fatalf("the object is %d bytes too large", size-plan.MaxObjectBytes)
	}
}

func checkStream(t rapid.TB, whole, live, kept []byte, total *int64, truncated *bool, headBytes int64) {
	head, tail := kept, []byte(nil)
	if *truncated {
		head, tail = kept[:headBytes], kept[headBytes:]
	}
	switch {
	case *total != int64(len(whole)) || *truncated != (len(kept) < len(whole)):
		t.Fatalf("of %d bytes, %d are counted and %d kept, and truncated is %t", len(whole), *total, len(kept), *truncated)
	case !bytes.HasPrefix(whole, head) || !bytes.HasSuffix(whole, tail):
		t.Fatal("the kept bytes are not the head and the tail")
	case !bytes.HasPrefix(head, live):
		t.Fatalf("the %d live bytes do not begin the head of %d", len(live), len(head))
	}
}

func TestAnyOutputFitsAndIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.SampledFrom([]int{1, 7, 1000, 256 << 10, 1 << 20}).Draw(t, "limit")
		run := committed(limit, rapid.SampledFrom([]int{fullest, 0, 192 << 10 * 6}).Draw(t, "call"))
		sizes := []int{0, 5, limit / 2, limit, limit + 1, 2 * limit}
		stdout, stderr, file := content(t, "stdout", sizes...), content(t, "stderr", sizes...), content(t, "file", 0, 9, 9000)
		count := rapid.SampledFrom([]int{0, 3, 120}).Draw(t, "files")
		run.Frames = slices.Concat(captured(wire.Stdout, stdout, limit), captured(wire.Stderr, stderr, limit),
			files(count, rapid.SampledFrom([]string{"a", strings.Repeat("<", 250)}).Draw(t, "name"), file))

		live := run.Progress()
		checkSize(t, run, live)
		run.Execution.Status = live
		s := run.Ended(wire.End{Started: true, StdoutBytes: int64(len(stdout)), StderrBytes: int64(len(stderr))}, now)
		checkSize(t, run, s)
		checkStream(t, stdout, live.ExactStdout(), s.ExactStdout(), s.StdoutBytes, s.StdoutTruncated, s.StdoutHeadBytes)
		checkStream(t, stderr, live.ExactStderr(), s.ExactStderr(), s.StderrBytes, s.StderrTruncated, s.StderrHeadBytes)

		used := len(s.ExactStdout()) + len(s.ExactStderr())
		for _, f := range s.Files {
			if used += len(f.Base64); len(f.Base64) > 0 && !bytes.Equal(f.Base64, file) {
				t.Fatalf("file %s is altered", f.Name)
			}
		}
		if used > limit || len(s.Files)+int(s.FilesOmitted) != count {
			t.Fatalf("%d bytes are kept, %d files listed and %d omitted", used, len(s.Files), s.FilesOmitted)
		}
	})
}

func TestEveryCharacterCanBePrintedAsYAML(t *testing.T) {
	all := []byte{0xff, 0xed, 0xa0, 0x80}
	for r := range rune(0x10100) {
		all = append(all, string(r)...)
	}
	all = append(all, string(unicode.MaxRune)...)
	run := committed(1<<20, 0)
	run.Frames = append(captured(wire.Stdout, all, 1<<20), files(1, "\x7f\u0085", nil)...)
	s := run.Ended(wire.End{Started: true, Cause: wire.BadCommand, Detail: string(all)}, now)
	printed, err := yaml.Marshal(s)
	var back result.Status
	if err != nil || yaml.Unmarshal(printed, &back) != nil || back.Stdout != s.Stdout || !bytes.Equal(back.ExactStdout(), all) {
		t.Errorf("the status does not survive: %v", err)
	}
}

func TestAFloodLeavesRoomForTheOtherStream(t *testing.T) {
	const limit = 1 << 20
	for _, ids := range [][2]wire.Stream{{wire.Stdout, wire.Stderr}, {wire.Stderr, wire.Stdout}} {
		run := committed(limit, fullest)
		run.Frames = slices.Concat(captured(ids[0], make([]byte, 3*limit), limit), captured(ids[1], []byte("the answer"), limit),
			files(100, strings.Repeat("<", 250), nil))
		s := run.Ended(wire.End{Started: true}, now)
		if kept := map[wire.Stream][]byte{wire.Stdout: s.ExactStdout(), wire.Stderr: s.ExactStderr()}; string(kept[ids[1]]) != "the answer" || len(kept[ids[0]]) < 1000 {
			t.Errorf("%d bytes of the flood are kept, and %q", len(kept[ids[0]]), kept[ids[1]])
		}
	}
}

func TestAnObjectThatHasOutgrownItsBudgetStillEnds(t *testing.T) {
	run := committed(100, plan.MaxObjectBytes+1000)
	run.Frames = captured(wire.Stdout, []byte("abc"), 100)
	if live, s := run.Progress(), run.Ended(wire.End{Started: true}, now); live.Stdout != "" || !s.Finished() || !*s.StdoutTruncated {
		t.Errorf("got %+v", s)
	}
}

func TestHostileFramesStayWithinTheLimits(t *testing.T) {
	piece := rapid.Custom(func(t *rapid.T) wire.Frame {
		return wire.Frame{File: rapid.Make[*wire.File]().Draw(t, "file"), Output: &wire.Output{
			Stream: wire.Stream(rapid.IntRange(1, 2).Draw(t, "stream")),
			Offset: rapid.OneOf(rapid.Int64Range(0, 30), rapid.Int64Range(0, 1<<60)).Draw(t, "offset"),
			Data:   rapid.SliceOf(rapid.Byte()).Draw(t, "data"),
		}}
	})
	rapid.Check(t, func(t *rapid.T) {
		run := committed(20, 0)
		run.Execution.Status.Stdout = strings.Repeat("x", rapid.IntRange(0, 5).Draw(t, "stored"))
		run.Frames = rapid.SliceOf(piece).Draw(t, "frames")
		for _, s := range []result.Status{run.Progress(), run.Ended(rapid.Make[wire.End]().Draw(t, "end"), now), run.Interrupted(result.Interruption{}, now)} {
			if len(s.ExactStdout())+len(s.ExactStderr()) > 20 || len(s.Message) > 1024 {
				t.Fatalf("got %+v", s)
			}
		}
	})
}
