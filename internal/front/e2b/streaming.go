package e2b

import (
	"context"
	"sync"
	"time"

	"github.com/toolcell/toolcell/pkg/client"
)

// writerFunc is a function as an io.Writer. It is not called for no bytes.
type writerFunc func([]byte) error

func (write writerFunc) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	if err := write(data); err != nil {
		return 0, err
	}
	return len(data), nil
}

// keepAliveInterval is well within the minute after which proxies cut a quiet connection.
const keepAliveInterval = 15 * time.Second

// keptAlive returns a send that is shared with a timer, which sends ping until stop is called.
func keptAlive[Message any](send func(Message) error, ping Message) (_ func(Message) error, stop func()) {
	var mu sync.Mutex
	shared := func(message Message) error {
		mu.Lock()
		defer mu.Unlock()
		return send(message)
	}
	stopping := make(chan struct{})
	var timer sync.WaitGroup
	timer.Go(func() {
		for ticks := time.Tick(keepAliveInterval); ; {
			select {
			case <-ticks:
				_ = shared(ping) // If the caller has gone, the request's context ends.
			case <-stopping:
				return
			}
		}
	})
	return shared, func() {
		close(stopping)
		timer.Wait()
	}
}

// follow calls seen with each state of an execution, and gives up when that fails.
func (s sandbox) follow(ctx context.Context, known *client.Result, seen func(*client.Result) error) (*client.Result, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	result, err := s.client.FollowFrom(ctx, known, func(r *client.Result) {
		if ctx.Err() != nil {
			return
		}
		if err := seen(r); err != nil {
			giveUp(err)
		}
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return result, err
}
