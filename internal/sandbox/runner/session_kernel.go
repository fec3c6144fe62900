package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/kernel"
)

const (
	// interruptPatience is how long a cell has to stop before its kernel is killed.
	interruptPatience = 2 * time.Second
	// The interrupt is repeated, since one that comes before the cell has begun is dropped. A cell gets it once.
	interruptInterval = 100 * time.Millisecond
)

// sessionKernel is a session's kernel, across its restarts. Only the call whose turn it is uses it.
type sessionKernel struct {
	session *session
	process *process
	*kernelProcess
	// env is what the driver has, and cells how many it has been sent.
	env   []string
	cells int
	// variablesLost says that a kernel which had run a cell has ended, and that no call has been told.
	variablesLost bool
}

// open takes a driver that was started with the variables startedWith into the session.
func (k *sessionKernel) open(startedWith []string) wire.Stop {
	k.env = k.session.specFor(k.session.job).Env
	changed := changedVariables(startedWith, k.env)
	if !kernel.NeedsNewPython(changed) {
		return k.begin(k.session.ctx, changed)
	}
	k.kill()
	return k.ensure(k.session.ctx)
}

func (k *sessionKernel) kill() { k.session.kill(k.process) }

// ensure starts the kernel again if it has ended.
func (k *sessionKernel) ensure(ctx context.Context) wire.Stop {
	if !k.process.hasExited() {
		return wire.Stop{}
	}
	k.variablesLost, k.cells = k.variablesLost || k.cells > 0, 0
	k.channel.Close()
	spec := k.session.specFor(k.session.job)
	started, why := installKernel(&spec, k.settings, func(wire.Frame) {})
	if started == nil {
		return why
	}
	process, why := k.session.launch(ctx, spec)
	if process == nil {
		return why
	}
	k.session.leftOpen.discard(process.streams)
	k.process, k.kernelProcess = process, started
	ctx, cancel := withPrestartTimeout(ctx)
	defer cancel()
	select {
	case <-k.listen(process.handover):
		return k.begin(ctx, nil)
	case <-process.exited:
	case <-ctx.Done():
	}
	return k.giveUp(ctx)
}

// begin tells a driver that waits how the session's cells are to run.
func (k *sessionKernel) begin(ctx context.Context, changedEnv []string) wire.Stop {
	order := kernel.Order{Env: changedEnv, Session: kernel.InPlace}
	if k.session.terms.Reset {
		order.Session = kernel.Forked
	}
	channel := k.channel
	go func() { _ = order.Send(channel) }() // It fails if the driver has died, which its exit shows.
	if _, ended := k.awaitCell(ctx.Done()); !ended {
		return k.giveUp(ctx)
	}
	return wire.Stop{}
}

// giveUp says why a driver that has exited, or whose ctx has ended, will run no cell.
func (k *sessionKernel) giveUp(ctx context.Context) wire.Stop {
	k.kill()
	if ctx.Err() != nil {
		return StopOf(ctx)
	}
	why := wire.Stop{Cause: wire.NotWaiting, Detail: describeExit(k.process.status)}
	if module, err := k.preloadFailure(); err != nil {
		why.Detail = fmt.Sprintf("the import of %.255q failed with %.100s: %.300s", module, err.Name, err.Value)
	}
	return why
}

// awaitCell returns the status of the last cell that was sent, unless the driver exits or stop is closed first.
func (k *sessionKernel) awaitCell(stop <-chan struct{}) (status unix.WaitStatus, ended bool) {
	for {
		select {
		case end := <-k.cellEnds:
			if end.Cell == k.cells {
				return unix.WaitStatus(end.Status), true
			}
		case <-k.process.exited:
			return 0, false
		case <-stop:
			return 0, false
		}
	}
}

// startCell gives the cell streams and a channel of its own, so that what an earlier one left running cannot write to them.
func (k *sessionKernel) startCell(spec launchSpec, job *wire.Job, emit Emit) (runningCall, wire.Stop) {
	var c connections
	defer c.closeTheirs()
	streams, channel := c.streams(), c.socket()
	_ = spec.Mark.putOn(k.process.pid) // A cell can rule that out, and its processes then outlive its timeout.
	err := c.err
	if err == nil {
		err = c.sendTheirs(k.channel)
	}
	if err != nil {
		closeAll(streams.stdin, streams.stdout, streams.stderr, channel)
		k.kill()
		return runningCall{}, wire.Stop{Cause: wire.NotWaiting, Detail: "it could not be sent the cell: " + err.Error()}
	}
	k.cells++
	order := k.orderFor(spec, job)
	go func() { _ = order.Send(channel) }() // It fails if the driver has died, which its exit shows.
	finishShowing := k.show(channel, emit)
	return runningCall{
		streams: streams,
		await:   func(ctx context.Context) exit { return k.awaitOrStop(ctx, spec.Mark) },
		report: func(end *wire.End) {
			finishShowing(end)
			end.KernelLost = k.takeLoss()
		},
	}, wire.Stop{}
}

func (k *sessionKernel) orderFor(spec launchSpec, job *wire.Job) kernel.Order {
	changed := changedVariables(k.env, spec.Env)
	order := k.driver.OrderFor(spec.Argv, true, changed)
	if !k.session.terms.Reset {
		// The variables are worth more than a setting that only a new Python would read. An earlier cell may have left
		// the process in another folder, so the path is whole.
		order = kernel.Order{Env: changed, Argv: slices.Clone(k.driver.OrderFor(spec.Argv, true, nil).Argv)}
		order.Argv[0] = filepath.Join(spec.Dir, job.Script)
	}
	if job.Call.WorkingDir != "" {
		order.Dir = spec.Dir
	}
	return order
}

// show sends what a cell displays, until finish is called.
func (k *sessionKernel) show(channel *os.File, emit Emit) (finish func(*wire.End)) {
	shown, messages, heardAll := kernel.NewShown(k.outputBytes, emit), &cutReader{file: channel}, make(chan struct{})
	go func() {
		defer close(heardAll)
		for message := range kernel.Messages(messages, k.outputBytes) {
			shown.Add(message)
		}
	}()
	return func(end *wire.End) {
		messages.cut()
		<-heardAll
		channel.Close()
		shown.Finish(end)
	}
}

// awaitOrStop stops the cell if ctx ends first, with the processes that it has started and no others.
func (k *sessionKernel) awaitOrStop(ctx context.Context, cell mark) exit {
	status, ended := k.awaitCell(ctx.Done())
	if ended {
		return exit{status: status}
	} else if k.process.hasExited() {
		return k.process.exitUnder(ctx)
	}
	defer cell.kill(k.process.pid)
	for deadline := time.Now().Add(interruptPatience); time.Now().Before(deadline) && k.session.ctx.Err() == nil && !k.process.hasExited(); {
		if !k.session.terms.Reset {
			children.signal(k.process, kernel.InterruptSignal)
		}
		cell.kill(k.process.pid)
		soon, cancel := context.WithTimeout(k.session.ctx, interruptInterval)
		status, ended = k.awaitCell(soon.Done())
		if cancel(); ended {
			return exit{status, true}
		}
	}
	k.kill()
	return exit{k.process.status, true}
}

// takeLoss tells the first call that can know of it that the variables are gone. A session that is reset has none to lose.
func (k *sessionKernel) takeLoss() (loss wire.KernelLoss) {
	switch {
	case k.session.terms.Reset || k.session.ctx.Err() != nil:
	case k.process.hasExited():
		loss, k.cells = wire.LostDuringCall, 0
	case k.variablesLost:
		loss = wire.LostBeforeCall
	}
	k.variablesLost = false
	return loss
}
