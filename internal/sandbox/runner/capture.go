package runner

import (
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const (
	chunkBytes = 64 << 10
	// lastReadTimeout bounds the wait for the end of a pipe whose writers are dead. A descriptor in flight on a Unix socket
	// can hold it open.
	lastReadTimeout = 5 * time.Second
)

// stream captures one output of the tool. Its first limit bytes are sent as they come, so that they survive the
// death of the whole container. Of the rest it keeps the tail, and sends that at the end.
type stream struct {
	id    wire.Stream
	limit int64
	emit  Emit
	pipe  *os.File
	done  chan struct{}

	mu       sync.Mutex
	total    int64 // bytes written by the tool
	reported int64 // the total at the last flush
	head     []byte
	tail     []byte
	flushes  int
	resting  bool
}

func capture(pipe *os.File, id wire.Stream, limit int64, emit Emit) *stream {
	s := &stream{id: id, limit: limit, emit: emit, pipe: pipe, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		_, _ = io.Copy(s, pipe) // However it ends, total says how far it got.
	}()
	return s
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	inHead := int(min(max(s.limit-s.total, 0), int64(len(p))))
	s.head = append(s.head, p[:inHead]...)
	s.tail = append(s.tail, p[inHead:]...)
	if keep := s.tailBytes(); len(s.tail) > 2*keep {
		s.tail = s.tail[:copy(s.tail, s.tail[len(s.tail)-keep:])]
	}
	s.total += int64(len(p))
	if !s.resting {
		s.flushAndRest()
	}
	return len(p), nil
}

func (s *stream) tailBytes() int { return int(s.limit/2 + 1) }

// flushAndRest flushes, and then lets writes gather for a time that grows with the number of flushes. The kubelet
// rotates a container log at 10 MiB, and the log must hold every frame: a day of one-byte writes makes 13,000.
func (s *stream) flushAndRest() {
	s.resting = s.total > s.reported
	if !s.resting {
		return
	}
	s.flush()
	s.flushes++
	time.AfterFunc(time.Duration(s.flushes)*time.Millisecond, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.flushAndRest()
	})
}

func (s *stream) flush() {
	s.send(s.reported, s.head)
	if s.total > s.limit {
		s.emit(wire.Frame{Output: &wire.Output{Stream: s.id, Offset: s.total}})
	}
	s.head, s.reported = nil, s.total
}

func (s *stream) send(offset int64, data []byte) {
	for chunk := range slices.Chunk(data, chunkBytes) {
		s.emit(wire.Frame{Output: &wire.Output{Stream: s.id, Offset: offset, Data: chunk}})
		offset += int64(len(chunk))
	}
}

// abandon stops the capture, and discards all that has been written so far, so that another can begin.
func (s *stream) abandon() {
	_ = s.pipe.SetReadDeadline(time.Now())
	<-s.done
	_ = s.pipe.SetReadDeadline(time.Time{})
	if conn, err := s.pipe.SyscallConn(); err == nil {
		// One read empties a pipe of the usual size, and this one does not block.
		_ = conn.Control(func(fd uintptr) { _, _ = unix.Read(int(fd), make([]byte, chunkBytes)) })
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reported = s.total // This leaves nothing for a flush that is due.
}

// finish sends what is left once the tool's processes are dead, and returns the stream's length.
func (s *stream) finish() int64 {
	_ = s.pipe.SetReadDeadline(time.Now().Add(lastReadTimeout))
	<-s.done
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flush()
	tail := s.tail[max(len(s.tail)-s.tailBytes(), 0):]
	s.send(s.total-int64(len(tail)), tail)
	return s.total
}
