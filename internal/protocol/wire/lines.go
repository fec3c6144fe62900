package wire

import (
	"bufio"
	"errors"
	"io"
	"iter"
)

// Lines yields each complete, non-empty line of at most limit bytes. Unlike bufio.Scanner, it goes on after a
// longer one. A line is valid until the next is asked for.
func Lines(r io.Reader, limit int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		reader := bufio.NewReader(r)
		var line []byte
		length := 0
		for {
			piece, err := reader.ReadSlice('\n')
			if length += len(piece); length <= limit {
				line = append(line, piece...)
			}
			if errors.Is(err, bufio.ErrBufferFull) {
				continue
			}
			if err != nil || (length > 1 && length <= limit && !yield(line)) {
				return
			}
			line, length = nil, 0
		}
	}
}
