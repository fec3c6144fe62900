package runner

import (
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const (
	chunkBytes = 64 << 10
	// recentBytes is the most that is sent at once of a stream that is past its limit, and recentPause the least time between.
	recentBytes, recentPause = 4 << 10, 250 * time.Millisecond
)

// capturedOutput is a tool's stdout and stderr.
type capturedOutput struct{ stdout, stderr *stream }

func (s streams) capture(limit int64, room *spoolRoom, emit Emit) capturedOutput {
	return capturedOutput{capture(s.stdout, wire.Stdout, limit, room, emit), capture(s.stderr, wire.Stderr, limit, room, emit)}
}

// finish sends what is left of all that has been written so far, and puts the streams' lengths in the job's end.
func (o capturedOutput) finish(end *wire.End) {
	end.StdoutBytes, end.StderrBytes = o.stdout.finish(), o.stderr.finish()
}

// abandon discards all that has been written so far, so that another capture can begin.
func (o capturedOutput) abandon() {
	o.stdout.abandon()
	o.stderr.abandon()
	o.dropSpools()
}

// dropSpools follows finish.
func (o capturedOutput) dropSpools() {
	o.stdout.whole.drop()
	o.stderr.whole.drop()
}

// stream captures one output of the tool. Its first limit bytes are sent as they come, so that they survive the
// death of the whole container. Of the rest it keeps the tail, sends the most recent bytes now and then, and the whole
// tail at the end.
type stream struct {
	id    wire.Stream
	limit int64
	emit  Emit
	pipe  *cutReader
	done  chan struct{}
	began time.Time
	// whole is written by the goroutine that reads the pipe, and offered once that is done.
	whole spool

	mu       sync.Mutex
	total    int64 // bytes written by the tool
	reported int64 // the total at the last flush
	head     []byte
	tail     []byte
	flushes  int
	resting  bool
	// shown is the total when bytes were last sent, and recentDue the earliest time to send some of the tail.
	shown     int64
	recentDue time.Time
}

func capture(pipe *os.File, id wire.Stream, limit int64, room *spoolRoom, emit Emit) *stream {
	s := &stream{id: id, limit: limit, emit: emit, pipe: &cutReader{file: pipe}, done: make(chan struct{}), began: time.Now()}
	s.recentDue, s.whole = s.began.Add(recentPause), spool{room: room, limit: limit}
	go func() {
		defer close(s.done)
		_, _ = io.Copy(s, s.pipe) // However it ends, total says how far it got.
	}()
	return s
}

func (s *stream) Write(p []byte) (int, error) {
	s.whole.write(p)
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
	s.resting = s.total > s.shown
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
	s.shown = max(s.shown, min(s.total, s.limit))
	switch {
	case s.total > s.shown && !time.Now().Before(s.recentDue):
		s.sendRecent()
	case s.total > s.shown && s.total > s.reported:
		s.emit(wire.Frame{Output: &wire.Output{Stream: s.id, Offset: s.total}})
	}
	s.head, s.reported = nil, s.total
}

// sendRecent pauses for longer the more it has sent and the older the stream is. A day of that comes to 1.3 MiB.
func (s *stream) sendRecent() {
	recent := s.tail[len(s.tail)-min(len(s.tail), int(min(s.total-s.shown, recentBytes))):]
	s.send(s.total-int64(len(recent)), slices.Clone(recent))
	s.shown = s.total
	s.recentDue = time.Now().Add(recentPause + time.Since(s.began)/30/recentBytes*time.Duration(len(recent)))
}

func (s *stream) send(offset int64, data []byte) {
	for chunk := range slices.Chunk(data, chunkBytes) {
		s.emit(wire.Frame{Output: &wire.Output{Stream: s.id, Offset: offset, Data: chunk}})
		offset += int64(len(chunk))
	}
}

// stop returns once all that has been written so far has been read.
func (s *stream) stop() {
	s.pipe.cut()
	<-s.done
}

func (s *stream) abandon() {
	s.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown = s.total // This leaves nothing for a flush that is due.
}

func (s *stream) finish() (length int64) {
	s.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown = s.total
	s.flush()
	tail := s.tail[max(len(s.tail)-s.tailBytes(), 0):]
	s.send(s.total-int64(len(tail)), tail)
	return s.total
}
