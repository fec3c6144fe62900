package runner

import (
	"context"
	"crypto/rand"
	"os"
	"time"

	"github.com/toolcell/toolcell/internal/wire"
)

// linger is how long the runner waits for its end frame to be acknowledged. An attach that is slow loses what
// was written just before an exit. After this, the manager reads the container log.
const linger = time.Minute

// stopped is the reason that a job's context ends.
type stopped struct {
	cause  wire.Cause
	detail string
}

func (s stopped) Error() string { return string(s.cause) }

// serve obeys orders until the job's end is acknowledged. Returning ends every process of the container.
func serve() error {
	if err := guardSelf(); err != nil {
		return err
	}
	tool, err := newProcess()
	if err != nil {
		return err
	}
	if err := ignoreRealTimeSignals(); err != nil {
		return err
	}
	instance := rand.Text()[:16]
	out := newEmitter(os.Stdout, instance)

	orders := make(chan wire.Order)
	go func() {
		for order := range wire.Orders(os.Stdin) {
			orders <- order
		}
	}()

	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	ended := make(chan struct{})
	taken := false
	take := func(work func() wire.End) {
		if taken {
			return
		}
		taken = true
		go func() {
			out.emit(wire.Frame{End: new(work())})
			time.AfterFunc(linger, func() { close(ended) })
		}()
	}

	for {
		select {
		case <-ended:
			return nil
		case order := <-orders:
			switch {
			case order.Instance != instance:
				// Anyone may ask, and whoever addressed another instance needs to learn of this one.
				out.announce(wire.State{PodUID: os.Getenv(wire.PodUIDVariable)})
			case order.Exit:
				return nil
			case order.Cancel:
				stop(stopped{cause: wire.Cancelled})
				take(func() wire.End { return wire.End{Cause: wire.Cancelled} })
			case order.Job != nil:
				take(func() wire.End { return run(ctx, order.Job, tool, out) })
			}
		}
	}
}
