package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/setup"
)

// linger is how long the runner waits for its end frame to be acknowledged. An attach that is slow loses what
// was written just before an exit. After this, the manager reads the container log.
const linger = time.Minute

// stopped is the reason that a job's context ends.
type stopped struct{ wire.Stop }

func (s stopped) Error() string { return string(s.Cause) }

func stopOf(ctx context.Context) wire.Stop {
	var why stopped
	errors.As(context.Cause(ctx), &why)
	return why.Stop
}

// neverStarted is the end of a job whose tool did not run.
func neverStarted(why wire.Stop) wire.End { return wire.End{Cause: why.Cause, Detail: why.Detail} }

// serve obeys orders until the job's end is acknowledged. Returning ends every process of the container.
func serve() error {
	if err := guardSelf(); err != nil {
		return err
	}
	setupThreads := setup.Join(wire.SetupDir)
	if err := checkTerminationLog(); err != nil {
		return err
	}
	home, err := prepareHome(os.Environ())
	if err != nil {
		return fmt.Errorf("%w: %w", wire.NoHome, err)
	}
	tool, err := newProcess(setupThreads)
	if err != nil {
		return fmt.Errorf("%w: %w", wire.NoLauncher, err)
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

	var network *seal
	var sealChanged <-chan struct{}
	announce := func() {
		state := wire.State{PodUID: os.Getenv(wire.PodUIDVariable)}
		if network != nil {
			state.Seal = &wire.Seal{}
			*state.Seal, sealChanged = network.current()
		}
		out.announce(state)
	}

	for {
		select {
		case <-sealChanged:
			announce()
		case <-ended:
			return nil
		case order := <-orders:
			switch {
			case order.Instance != instance:
				// Anyone may ask, and whoever addressed another instance needs to learn of this one.
				announce()
			case order.Exit:
				return nil
			case order.Cancel:
				why := cmp.Or(order.Why, wire.Stop{Cause: wire.Cancelled})
				stop(stopped{why})
				take(func() wire.End { return neverStarted(why) })
			case order.Seal != nil && network == nil:
				network = startSeal(*order.Seal)
				announce()
			case order.Job != nil:
				seal := network
				take(func() wire.End { return run(ctx, order.Job, tool, home, seal, out) })
			}
		}
	}
}
