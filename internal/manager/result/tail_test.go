package result_test

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func TestATailIsAlwaysTheStreamsOwnBytesAtItsOffset(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.SampledFrom([]int{100, 256 << 10}).Draw(t, "limit")
		whole, run := content(t, "stdout", 50, 30_000, 400_000), committed(limit, rapid.SampledFrom([]int{0, fullest}).Draw(t, "call"))
		send := func(from, to int) {
			run.Frames = append(run.Frames, wire.Frame{Output: &wire.Output{Stream: wire.Stdout, Offset: int64(from), Data: whole[from:to]}})
		}
		send(0, min(limit, len(whole)))
		for range rapid.IntRange(0, 4).Draw(t, "recent pieces") {
			from := rapid.IntRange(0, len(whole)).Draw(t, "from")
			send(from, min(from+4096, len(whole)))
		}
		send(max(len(whole)-limit/2-1, 0), len(whole))

		live := run.Progress()
		checkSize(t, run, live)
		if tail := live.StdoutTail; tail != nil {
			if data := tail.Exact(); tail.Offset < int64(len(live.ExactStdout())) || len(data) > 16<<10 || !bytes.HasPrefix(whole[tail.Offset:], data) {
				t.Fatalf("the tail has %d bytes at %d", len(data), tail.Offset)
			}
		} else if len(whole) > len(live.ExactStdout())+8 {
			t.Fatalf("%d of %d bytes are shown, and no tail", len(live.ExactStdout()), len(whole))
		}

		run.Execution.Status = live
		final := run.Ended(wire.End{Started: true, StdoutBytes: int64(len(whole))}, now)
		checkStream(t, whole, live.ExactStdout(), final.ExactStdout(), final.StdoutBytes, final.StdoutTruncated, final.StdoutHeadBytes)
		if final.StdoutTail != nil {
			t.Fatal("the result has a tail")
		}
	})
}
