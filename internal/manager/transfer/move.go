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
	source.reading.Store(true)
	source.stall = time.AfterFunc(stallTimeout, func() {
		if source.reading.Load() {
			source.failure.CompareAndSwap(nil, &errStalled)
		}
		cancel(errStalled)
	})
	defer source.stall.Stop()

	content, err := open(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err), nil
	}
	defer content.Close()
	source.content, source.ctx = content, ctx
	source.reading.Store(false)
	if err = send(ctx, source); err == nil {
		return nil, nil
	}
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
	reading atomic.Bool
	failure atomic.Pointer[error]
}

func (s *watchedSource) Read(p []byte) (int, error) {
	s.reading.Store(true)
	defer s.reading.Store(false)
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

// pause waits before another attempt, for longer after more of them. It returns false, and early, if ctx ends.
func pause(ctx context.Context, attempts int) bool {
	select {
	case <-time.After(min(50*time.Millisecond<<min(attempts, 6), 2*time.Second)):
		return true
	case <-ctx.Done():
		return false
	}
}
