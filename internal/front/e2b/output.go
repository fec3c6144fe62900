package e2b

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/toolcell/toolcell/pkg/client"
)

// output passes on what an execution writes, in order and with nothing left out. A status holds only the beginning and
// the most recent part, so a stream that outruns those waits for the result, and the gap is then read from the store.
type output struct {
	cursor client.Cursor
	// to has a writer for each stream.
	to map[client.Stream]io.Writer
}

// advance takes each state of the execution.
func (o *output) advance(ctx context.Context, r *client.Result) error {
	for _, chunk := range o.cursor.Advance(r) {
		if err := o.fillGap(ctx, r, chunk); err != nil {
			return err
		}
		if _, err := o.to[chunk.Stream].Write(chunk.Data); err != nil {
			return err
		}
	}
	return nil
}

// fillGap says on stderr what it cannot fetch.
func (o *output) fillGap(ctx context.Context, r *client.Result, next client.Chunk) error {
	if next.Missed == 0 {
		return nil
	}
	var copied int64
	gap, err := r.OpenStreamAt(ctx, next.Stream, next.Offset-next.Missed)
	if err == nil {
		defer gap.Close()
		copied, err = io.CopyN(o.to[next.Stream], gap, next.Missed)
	}
	if err != nil {
		return o.note("%d bytes of %s were not kept; print less, or write them to a file", next.Missed-copied, next.Stream)
	}
	return nil
}

// joinLate takes the first state of an execution that has been running. A stream whose middle is not in the status starts
// at its most recent part, since a server might never finish.
func (o *output) joinLate(r *client.Result) error {
	o.cursor.SkipAhead = true
	kept := map[client.Stream][]byte{}
	for _, chunk := range o.cursor.Advance(r) {
		if chunk.Missed > 0 {
			kept[chunk.Stream] = nil
		}
		kept[chunk.Stream] = append(kept[chunk.Stream], chunk.Data...)
	}
	o.cursor.SkipAhead = false
	for stream, data := range kept {
		if _, err := o.to[stream].Write(data); err != nil {
			return err
		}
	}
	return nil
}

// note is for what Toolcell has to say where E2B's protocol has no field for it.
func (o *output) note(format string, args ...any) error {
	_, err := fmt.Fprintf(o.to[client.Stderr], "\n[toolcell: %s]\n", fmt.Sprintf(format, args...))
	return err
}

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
