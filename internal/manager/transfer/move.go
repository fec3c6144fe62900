package transfer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"
)

// stallTimeout is how long an attempt may move no byte. It is longer than the runner's own, so that the runner has let go
// of one attempt before the next comes.
const stallTimeout = 30 * time.Second

var errStalled = errors.New("no byte moved for " + stallTimeout.String())

// move makes one attempt to stream content from one side to the other. At most one of the errors is set, to say whose fault it was.
func (e *execution) move(
	ctx context.Context, direction string, open func(context.Context) (io.ReadCloser, error), send func(context.Context, io.Reader) error,
) (sourceErr, sinkErr error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	source := &watchedSource{count: func(n int) { e.config.Meter.MovedBytes(direction, n) }}
	source.readingSince.Store(new(time.Now()))
	source.stall = time.AfterFunc(stallTimeout, func() {
		source.noteIfStalled()
		cancel(errStalled)
	})
	defer source.stall.Stop()

	content, err := open(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err), nil
	}
	defer content.Close()
	source.content, source.ctx = content, ctx
	source.readingSince.Store(nil)
	if err = send(ctx, source); err == nil {
		return nil, nil
	}
	source.noteIfStalled() // The sink may have given up on it first.
	if failure := source.failure.Load(); failure != nil {
		return *failure, nil
	}
	return nil, cmp.Or(context.Cause(ctx), err)
}

// watchedSource tells a source that fails or stalls from a sink that does.
type watchedSource struct {
	ctx     context.Context
	content io.Reader
	count   func(int)
	stall   *time.Timer
	// readingSince is nil between two reads.
	readingSince atomic.Pointer[time.Time]
	failure      atomic.Pointer[error]
}

func (s *watchedSource) noteIfStalled() {
	if since := s.readingSince.Load(); since != nil && time.Since(*since) > stallTimeout/2 {
		s.failure.CompareAndSwap(nil, &errStalled)
	}
}

func (s *watchedSource) Read(p []byte) (int, error) {
	s.readingSince.Store(new(time.Now()))
	defer s.readingSince.Store(nil)
	n, err := s.content.Read(p)
	if s.ctx.Err() != nil {
		return n, err // The attempt is over, and whatever ended it is the cause.
	}
	if s.count(n); n > 0 {
		s.stall.Reset(stallTimeout)
	}
	if err != nil && err != io.EOF {
		s.failure.CompareAndSwap(nil, &err)
	}
	return n, err
}

// pause waits before another attempt, for longer after more of them. It returns early if ctx ends.
func pause(ctx context.Context, attempts int) {
	select {
	case <-time.After(min(50*time.Millisecond<<min(attempts, 6), 2*time.Second)):
	case <-ctx.Done():
	}
}
