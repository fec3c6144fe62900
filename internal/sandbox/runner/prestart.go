package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// prestartTimeout is how long a prestarted tool may take before it waits for its job.
const prestartTimeout = 5 * time.Minute

// prestarted is a tool that runs before its job has come: a kernel, or a Function that goes as far as reading stdin.
type prestarted struct {
	// preparedJob is made from the order, and takes on the real job when that comes.
	*preparedJob
	held heldFrames
	// kernel is nil for a Function.
	kernel *kernelProcess

	// Receiving from waiting takes the tool over. If that cannot be, failed is closed, and failure says why.
	waiting, failed chan struct{}
	failure         wire.Stop
}

func (c *container) Prestart(ctx context.Context, order wire.Prestart) <-chan wire.Readiness {
	p := &prestarted{waiting: make(chan struct{}), failed: make(chan struct{})}
	c.prestarted = p
	changes := make(chan wire.Readiness, 2)
	go func() {
		outcome := p.start(ctx, c, order)
		if outcome.Ready {
			changes <- outcome
			select {
			case p.waiting <- struct{}{}:
				return
			case <-p.tool.exited:
			case <-p.ctx.Done():
			}
			outcome = p.giveUp(p.ctx)
		}
		p.failure = outcome.Stop
		close(p.failed)
		changes <- outcome
	}()
	return changes
}

// start returns once the tool waits for its job, or never will.
func (p *prestarted) start(ctx context.Context, c *container, order wire.Prestart) wire.Readiness {
	var why wire.Stop
	if p.preparedJob, why = c.prepareAnew(ctx, &order.Job, p.held.emit); p.preparedJob == nil {
		return wire.Readiness{Stop: why}
	}
	if order.Kernel != nil {
		p.kernel, why = installKernel(&p.spec, order.Kernel, p.emit)
		if order.Kernel.MayServeSession {
			p.spec.Limits.Processes += parentRoom
		}
	}
	if why.Cause == "" {
		why = p.launch()
	}
	if why.Cause != "" {
		p.close()
		return wire.Readiness{Stop: why}
	}

	ctx, cancel := withPrestartTimeout(p.ctx)
	defer cancel()
	var ready <-chan struct{}
	if p.kernel != nil {
		ready = p.kernel.listen(p.tool.handover)
	} else {
		ready = awaitStdinRead(ctx, p.tool.stdin)
	}
	select {
	case <-ready:
	case <-p.tool.exited:
		return p.giveUp(ctx)
	case <-ctx.Done():
		return p.giveUp(ctx)
	}
	if p.kernel != nil {
		// What a preload printed is not the cell's output. A Function's is its own, whenever it printed it.
		p.output.abandon()
		p.held.drop()
		p.captureStreams()
	}
	return wire.Readiness{Ready: true}
}

// giveUp kills what is left of a tool that has exited, or whose ctx has ended, and says why it will take no job.
func (p *prestarted) giveUp(ctx context.Context) wire.Readiness {
	defer p.close()
	exit, why := p.tool.wait(ctx), wire.Stop{Cause: wire.NotWaiting}
	p.output.finish(&wire.End{})
	words := p.held.lastWords()
	switch {
	case exit.interrupted:
		why = StopOf(ctx)
	case readCounters().oomKills > 0:
		why.Detail = "it ran out of memory, so raise limits.memory"
	default:
		why.Detail = describeExit(exit.status)
	}
	if p.kernel != nil {
		if module, err := p.kernel.preloadFailure(); err != nil {
			why.Detail, words = fmt.Sprintf("the import of %.255q failed", module), err.Name+": "+err.Value
		}
	}
	return wire.Readiness{Stop: why, LastWords: string(wire.Shorten([]byte(words), lastWordsBytes))}
}

func withPrestartTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, prestartTimeout, stopped{wire.Stop{
		Cause: wire.NotWaiting, Detail: fmt.Sprintf("it was still busy after %v", prestartTimeout),
	}})
}

func describeExit(status unix.WaitStatus) string {
	if status.Signaled() {
		return fmt.Sprintf("it was ended by signal %d (%v)", status.Signal(), status.Signal())
	}
	return fmt.Sprintf("it exited with code %d", status.ExitStatus())
}

// takeJob is Prepare for a container whose tool has been prestarted.
func (p *prestarted) takeJob(ctx context.Context, c *container, job *wire.Job, emit Emit) (PreparedJob, wire.Stop) {
	if why := p.takeOver(ctx, c, job); why.Cause != "" {
		return nil, why
	}
	if p.kernel != nil {
		why := p.bringFiles(ctx, p.work, job, emit)
		if why.Cause == "" && hasStoredFiles(job) {
			why = p.checkFit(ctx, c, job) // The seal may have come into doubt meanwhile.
		}
		if why.Cause != "" {
			p.close()
			return nil, why
		}
		p.kernel.prepare(job, p.spec.Env, c.environmentOf(job, p.egress))
	}
	p.Job = job
	p.held.release(emit)
	return p, wire.Stop{}
}

// takeOver waits until the tool can be had for a job or a session, or says why it cannot.
func (p *prestarted) takeOver(ctx context.Context, c *container, job *wire.Job) wire.Stop {
	select {
	case <-p.waiting:
	case <-p.failed:
		return p.failure
	case <-ctx.Done():
		return StopOf(ctx)
	}
	why := p.checkFit(ctx, c, job)
	if why.Cause == "" && p.mayServeSession() && (job.Session == nil || !job.Session.Reset) {
		why = giveUpParentRoom(p.tool.pid)
	}
	if why.Cause != "" {
		p.close()
	}
	return why
}

func (p *prestarted) mayServeSession() bool {
	return p.kernel != nil && p.kernel.settings.MayServeSession
}

// checkFit checks what prepareAnew could not before the job came.
func (p *prestarted) checkFit(ctx context.Context, c *container, job *wire.Job) wire.Stop {
	sameNetwork := (job.Network == nil) == (p.Network == nil) && (job.Network == nil || slices.Equal(job.Network.Tunnels, p.Network.Tunnels))
	if job.Limits != p.Limits || !sameNetwork {
		return wire.Stop{Cause: wire.GuardFailed, Detail: "it was started ahead of the call, with other limits or another network"}
	}
	if job.Network != nil {
		return c.seal.Load().await(ctx)
	}
	return wire.Stop{}
}

func (p *prestarted) Run() wire.End {
	end := p.run(liveCPU(), func() wire.Stop {
		if p.egress != nil {
			p.egress.setGrant(p.Network.Grant)
		}
		if p.kernel != nil {
			p.kernel.runCell()
		}
		return wire.Stop{}
	})
	if p.kernel != nil && end.Started {
		p.kernel.finish(&end)
	}
	return end
}
