package client

import (
	"context"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Stream names one of a tool's two streams.
type Stream string

// The streams.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// Chunk is output that a Cursor has not returned before.
type Chunk struct {
	Stream Stream
	// Offset counts the bytes of the stream before Data. Missed counts those among them that lie between the chunk
	// before and this one, and will never be returned.
	Offset, Missed int64
	// Data are the exact bytes. They may begin or end within a character, and are empty if a stream ends in a gap.
	Data []byte
}

// Cursor turns the states of one execution into its output, in order and with no byte twice. The zero value is ready.
//
// A running tool's status holds the beginning of each stream and its most recent 16 KiB. When the tool has written more
// than that between two states, a Cursor waits for the result, so that it returns every byte that the result keeps.
type Cursor struct {
	// SkipAhead has it go on with the recent output instead, and report the gap.
	SkipAhead bool

	stdout, stderr position
}

// position is how far one stream has been returned.
type position struct {
	offset int64
	behind bool
}

// piece is a part of a stream that a status holds.
type piece struct {
	offset int64
	data   []byte
}

// Advance returns what is new in a state: first of stdout, then of stderr.
func (c *Cursor) Advance(r *Result) []Chunk {
	s := &r.Status
	skip := c.SkipAhead || s.Finished()
	stdout := pieces(s.ExactStdout(), s.StdoutTail, s.StdoutTruncated, s.StdoutHeadBytes, s.StdoutBytes)
	stderr := pieces(s.ExactStderr(), s.StderrTail, s.StderrTruncated, s.StderrHeadBytes, s.StderrBytes)
	return append(c.stdout.advance(Stdout, stdout, skip), c.stderr.advance(Stderr, stderr, skip)...)
}

// Behind says that the last state held recent output of a stream beyond a gap, so that the rest comes with the result.
func (c *Cursor) Behind(stream Stream) bool {
	return (stream == Stdout && c.stdout.behind) || (stream == Stderr && c.stderr.behind)
}

func pieces(kept []byte, recent *v1alpha1.Tail, truncated *bool, headBytes int64, total *int64) []piece {
	switch {
	case ptr.Deref(truncated, false) && total != nil:
		headBytes = min(max(headBytes, 0), int64(len(kept)))
		tail := kept[headBytes:]
		return []piece{{0, kept[:headBytes]}, {*total - int64(len(tail)), tail}}
	case recent != nil:
		return []piece{{0, kept}, {recent.Offset, recent.Exact()}}
	}
	return []piece{{0, kept}}
}

func (p *position) advance(stream Stream, held []piece, skip bool) (chunks []Chunk) {
	for _, piece := range held {
		missed := max(piece.offset-p.offset, 0)
		if p.behind = missed > 0 && !skip; p.behind {
			break
		}
		p.offset += missed
		fresh := piece.data[min(p.offset-piece.offset, int64(len(piece.data))):]
		if missed > 0 || len(fresh) > 0 {
			chunks = append(chunks, Chunk{Stream: stream, Offset: p.offset, Missed: missed, Data: fresh})
		}
		p.offset += int64(len(fresh))
	}
	return chunks
}

// FollowOutput is Wait, and calls seen with the output as the tool writes it. It keeps up with a tool that writes fast by
// skipping ahead, which Chunk.Missed reports. For every byte that the result keeps, use Follow with a Cursor.
func (c *Client) FollowOutput(ctx context.Context, name string, seen func(Chunk)) (*Result, error) {
	cursor := Cursor{SkipAhead: true}
	return c.Follow(ctx, name, func(r *Result) {
		for _, chunk := range cursor.Advance(r) {
			seen(chunk)
		}
	})
}
