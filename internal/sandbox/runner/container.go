package runner

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/setup"
	"github.com/toolcell/toolcell/internal/sandbox/transfer"
)

// container is the real Sandbox: the one that this process is PID 1 of.
type container struct {
	tool     *process
	exchange *transfer.Exchange
	// home holds the variables that lead to the tool's home.
	home []string
	seal atomic.Pointer[seal]
	// prestarted is nil unless the tool was started ahead of its job.
	prestarted *prestarted
}

// serve makes the container ready for a job, and obeys orders. Returning ends every process of the container.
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
	go children.reapForever()
	tool, err := newProcess(setupThreads, execFrom("/proc/self/exe"))
	if err != nil {
		return fmt.Errorf("%w: %w", wire.NoLauncher, err)
	}
	if err := setRealTimeSignals(ignoreSignal); err != nil {
		return err
	}
	exchange := &transfer.Exchange{}
	if err := exchange.Listen(); err != nil {
		return fmt.Errorf("%w: %w", wire.NoTransfers, err)
	}
	server := Server{Exchange: exchange, Instance: rand.Text()[:16], PodUID: os.Getenv(wire.PodUIDVariable), Sandbox: &container{tool: tool, home: home, exchange: exchange}}
	server.Serve(context.Background(), os.Stdin, os.Stdout)
	return nil
}

func (c *container) CheckSeal(order wire.SealOrder) { c.seal.Store(startSeal(order)) }

func (c *container) Seal() (*wire.Seal, <-chan struct{}) {
	seal := c.seal.Load()
	if seal == nil {
		return nil, nil
	}
	state, changed := seal.current()
	return &state, changed
}
