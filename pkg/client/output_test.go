package client_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/fakesessions"
)

const alphabet = "abcdefghijklmnopqrstuvwxyz"

// writing is a tool that prints the alphabet, and whose status holds its first two letters and a tail.
func writing(from, to int64) status {
	return status{Phase: v1alpha1.PhaseRunning, Stdout: "ab", StdoutTail: &v1alpha1.Tail{Offset: from, Text: alphabet[from:to]}}
}

// written is its result, which lacks the letters between head and tail.
func written(head, tail int64) status {
	return status{
		Phase: v1alpha1.PhaseSucceeded, Stdout: alphabet[:head] + alphabet[tail:],
		StdoutTruncated: new(head < tail), StdoutHeadBytes: head, StdoutBytes: new(int64(len(alphabet))),
	}
}

func spell(chunk client.Chunk) string {
	if chunk.Missed > 0 {
		return fmt.Sprintf("[%d]%s", chunk.Missed, chunk.Data)
	}
	return string(chunk.Data)
}

func TestCursor(t *testing.T) {
	for _, c := range []struct {
		name           string
		states         []status
		exact, skipped string
	}{
		{"tails that join on are returned", []status{writing(2, 5), writing(3, 9), writing(3, 9), written(26, 26)}, "abcde|fghi||jklmnopqrstuvwxyz", "abcde|fghi||jklmnopqrstuvwxyz"},
		{"a gap is waited out, or skipped", []status{writing(10, 13), writing(20, 22), written(26, 26)}, "ab|…|cdefghijklmnopqrstuvwxyz", "ab[8]klm|[7]uv|wxyz"},
		{"a cut is a gap to both", []status{writing(10, 13), written(4, 24)}, "ab|cd[20]yz", "ab[8]klm|[11]yz"},
		{"what was shown live may be more than is kept", []status{writing(2, 20), written(4, 18)}, "abcdefghijklmnopqrst|uvwxyz", "abcdefghijklmnopqrst|uvwxyz"},
		{"a stream can end in a gap", []status{written(4, 26)}, "abcd[22]", "abcd[22]"},
	} {
		for skip, want := range map[bool]string{false: c.exact, true: c.skipped} {
			cursor := client.Cursor{SkipAhead: skip}
			var steps []string
			for _, state := range c.states {
				var result client.Result
				result.Status = state
				step := ""
				for _, chunk := range cursor.Advance(&result) {
					if step += spell(chunk); !strings.HasPrefix(alphabet[chunk.Offset:], string(chunk.Data)) {
						t.Errorf("%s: %q is not at %d", c.name, chunk.Data, chunk.Offset)
					}
				}
				if step == "" && cursor.Behind(client.Stdout) {
					step = "…"
				}
				steps = append(steps, step)
			}
			if got := strings.Join(steps, "|"); got != want {
				t.Errorf("%s, with SkipAhead %v: got %s, want %s", c.name, skip, got, want)
			}
		}
	}
}

func TestFollowOutputGivesTheExactBytesOfBothStreams(t *testing.T) {
	first := writing(10, 13)
	first.StderrTail = &v1alpha1.Tail{Offset: 3, Text: "\ufffd", Base64: []byte{0xff}}
	m := &fakesessions.Manager{Run: func(*v1alpha1.ToolExecution) status { return first }}
	m.Intercept = func(x *fakeapi.Exchange) bool {
		if x.Verb == fakeapi.VerbWatch {
			e := m.Executions()[0].DeepCopy()
			e.Status = written(26, 26)
			exchange{x, t}.check(m.Store.UpdateStatus(e))
		}
		return false
	}
	c := clientOf(t, m)
	started, err := c.Start(t.Context(), client.Call{Tool: "python"})
	must(t, err)
	got := map[client.Stream]string{}
	_, err = c.FollowOutput(t.Context(), started.Name, func(chunk client.Chunk) { got[chunk.Stream] += spell(chunk) })
	if err != nil || got[client.Stdout] != "ab[8]klmnopqrstuvwxyz" || got[client.Stderr] != "[3]\xff" {
		t.Errorf("got %q, %v", got, err)
	}
}
