package result

import (
	"cmp"
	"slices"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// stream is what is known of one output: its length, its first bytes and its last. When all is known, head and
// tail are both the whole.
type stream struct {
	total      int64
	head, tail []byte
	// recent are the last bytes that are known, which end at the offset recentEnd.
	recent    []byte
	recentEnd int64
}

// assemble joins the pieces of a stream, which may come in any order with gaps and with overlaps.
func assemble(frames []wire.Frame, id wire.Stream, total int64) stream {
	s := stream{total: max(total, 0)}
	var pieces []*wire.Output
	for _, f := range frames {
		if o := f.Output; o != nil && o.Stream == id {
			s.total = max(s.total, o.Offset+int64(len(o.Data)))
			if len(o.Data) > 0 {
				pieces = append(pieces, o)
			}
		}
	}
	slices.SortStableFunc(pieces, func(a, b *wire.Output) int { return cmp.Compare(a.Offset, b.Offset) })

	var run []byte
	var start, end int64
	for _, piece := range pieces {
		if piece.Offset+int64(len(piece.Data)) <= end {
			continue
		}
		if piece.Offset > end {
			run, start, end = nil, piece.Offset, piece.Offset
		}
		run, end = append(run, piece.Data[end-piece.Offset:]...), piece.Offset+int64(len(piece.Data))
		if start == 0 {
			s.head = run
		}
	}
	if s.recent, s.recentEnd = run, end; end == s.total {
		s.tail = run
	}
	return s
}

// known is how many bytes the stream could keep.
func (s stream) known() int { return int(min(s.total, int64(len(s.head)+len(s.tail)))) }

// recentAfter is at most limit of the most recent bytes that come after the first shown, or nil if there are none.
func (s stream) recentAfter(shown, limit int) *v1alpha1.Tail {
	length := int(max(min(int64(min(len(s.recent), limit)), s.recentEnd-int64(shown)), 0))
	data := s.recent[len(s.recent)-length:]
	if s.recentEnd-int64(length) > int64(shown) {
		data = trimStart(data)
	}
	offset, k := s.recentEnd-int64(len(data)), show(trimEnd(data))
	if k.size == 0 {
		return nil
	}
	return &v1alpha1.Tail{Offset: offset, Text: k.text, Base64: k.exact}
}

// kept is a stream as status shows it.
type kept struct {
	text      string
	exact     []byte // only if text differs
	size      int
	total     *int64
	truncated *bool
	headBytes int64
}

// keep keeps at most limit bytes: all of them, or else the head and the tail.
func (s stream) keep(limit int) kept {
	if int64(len(s.head)) == s.total && len(s.head) <= limit {
		k := show(s.head)
		k.total, k.truncated = &s.total, new(false)
		return k
	}
	tail := trimStart(s.tail[len(s.tail)-min(len(s.tail), limit/2):])
	head := trimEnd(s.head[:min(len(s.head), limit-min(len(s.tail), limit/2))])
	k := show(slices.Concat(head, tail))
	k.total, k.truncated, k.headBytes = &s.total, new(true), int64(len(head))
	return k
}

func show(data []byte) kept {
	k := kept{text: text(string(data)), size: len(data)}
	if k.text != string(data) {
		k.exact = data
	}
	return k
}

func setStreams(s *Status, stdout, stderr kept) {
	s.Stdout, s.StdoutBase64, s.StdoutBytes = stdout.text, stdout.exact, stdout.total
	s.StdoutTruncated, s.StdoutHeadBytes = stdout.truncated, stdout.headBytes
	s.Stderr, s.StderrBase64, s.StderrBytes = stderr.text, stderr.exact, stderr.total
	s.StderrTruncated, s.StderrHeadBytes = stderr.truncated, stderr.headBytes
}
