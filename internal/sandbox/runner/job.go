package runner

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/disk"
	"github.com/toolcell/toolcell/internal/sandbox/transfer"
)

// preparedJob has its files in place, its network sealed and its environment made.
type preparedJob struct {
	*wire.Job
	ctx  context.Context
	stop context.CancelCauseFunc
	emit Emit

	tool *process
	spec launchSpec
	work *workspace
	// egress is nil for a job without a network.
	egress *gateway
	// disk is nil for a working directory in memory.
	disk     *disk.Watch
	exchange *transfer.Exchange
	spools   *spoolRoom
	// output is set at the launch.
	output capturedOutput
}

func (c *container) Prepare(ctx context.Context, job *wire.Job, emit Emit) (PreparedJob, wire.Stop) {
	if c.prestarted != nil {
		return c.prestarted.takeJob(ctx, c, job, emit)
	}
	j, why := c.prepareAnew(ctx, job, emit)
	if j == nil {
		return nil, why
	}
	return j, why
}

func (c *container) prepareAnew(ctx context.Context, job *wire.Job, emit Emit) (*preparedJob, wire.Stop) {
	work, err := openWorkspace(".")
	if err != nil {
		return nil, wire.Stop{Cause: wire.BadFiles, Detail: err.Error()}
	}
	j := &preparedJob{Job: job, emit: emit, tool: c.tool, work: work, spec: launchSpec{Argv: job.Argv, Limits: job.Limits}}
	j.ctx, j.stop = context.WithCancelCause(ctx)
	j.exchange, j.spools = c.exchange, newSpoolRoom(job.Limits)
	if job.Limits.DiskBytes > 0 {
		j.disk = disk.NewWatch(".", job.Limits.DiskBytes)
		j.spec.disk, j.spec.Filter.OnDisk = j.disk, true
		go j.disk.Run(j.ctx, func() { j.stop(stopped{wire.Stop{Cause: wire.OutOfDisk}}) })
	}
	why := j.bringFiles(j.ctx, work, job, emit)
	if why.Cause == "" && job.Network != nil {
		why = j.openNetwork(c.seal.Load())
	}
	if why.Cause != "" {
		j.close()
		return nil, why
	}
	j.spec.Env = c.environmentOf(job, j.egress)
	prepareUserSite(j.spec.Env, j.spec.Argv)
	return j, wire.Stop{}
}

// environmentOf returns the variables of a job's tool. egress is nil for a job without a network.
func (c *container) environmentOf(job *wire.Job, egress *gateway) []string {
	if egress == nil {
		return environment(os.Environ(), c.home, job)
	}
	return egress.completeEnvironment(environment(os.Environ(), slices.Concat(c.home, egress.variables()), job))
}

// openNetwork waits for the seal, and opens the way to the proxy. From then on, a broken seal stops the job.
func (j *preparedJob) openNetwork(seal *seal) wire.Stop {
	if seal == nil {
		return wire.Stop{Cause: wire.Unsealed, Detail: "its seal was never checked"}
	}
	if why := seal.await(j.ctx); why.Cause != "" {
		return why
	}
	go seal.guard(j.ctx, j.stop)
	family, loopback := seal.family()
	egress, err := openGateway(j.Network, seal.order.Proxy, loopback, j.emit)
	if err != nil {
		return wire.Stop{Cause: wire.GuardFailed, Detail: err.Error()}
	}
	j.egress, j.spec.Filter.TCPFamily = egress, family
	if authority := j.Network.Authority; authority != "" {
		if egress.trust, err = writeRouteTrust(routeRootsFile, authority, environment(os.Environ(), nil, j.Job)); err != nil {
			return wire.Stop{Cause: wire.GuardFailed, Detail: "the certificates for its routes cannot be written: " + err.Error()}
		}
	}
	return wire.Stop{}
}

func (j *preparedJob) close() {
	children.killAll() // A prestarted tool is alive even if its job never starts.
	if j.egress != nil {
		j.egress.close()
	}
	j.stop(nil)
	j.work.close()
}

// launch starts the tool's process. It returns a cause only if the tool's code has not run.
func (j *preparedJob) launch() wire.Stop {
	j.captureStreams()
	if failure := j.tool.start(j.spec); failure != nil {
		return wire.Stop(*failure)
	}
	return wire.Stop{}
}

func (j *preparedJob) captureStreams() {
	j.output = j.tool.capture(j.Limits.OutputBytes, j.spools, j.emit)
}

func (j *preparedJob) Run() wire.End { return j.run(0, j.launch) }

// run sees the job from begin to its end. earlierCPU is what the tool's processes used before the job, and is not counted.
func (j *preparedJob) run(earlierCPU time.Duration, begin func() wire.Stop) wire.End {
	defer j.close()
	if j.ctx.Err() != nil {
		return neverStarted(StopOf(j.ctx))
	}

	before, began := readCounters(), time.Now()
	before.cpu += earlierCPU
	ctx, cancel := withTimeoutOf(j.ctx, j.Job)
	defer cancel()
	j.spools.wanted.Store(j.Store != nil)
	if why := begin(); why.Cause != "" {
		return neverStarted(why)
	}
	j.tool.feed(j.Stdin)

	stopReports := reportUsage(began, j.emit)
	exit := j.tool.wait(ctx)
	stopReports()
	end := endOf(ctx, exit, began)
	measure(&end, before, readCounters())
	if end.Cause == "" && j.disk != nil && j.disk.Room() < 0 {
		end.Cause = wire.OutOfDisk // It was quicker than the watch.
	}
	j.output.finish(&end)
	j.sendOutputs(j.work, j.Job, j.output, j.emit, &end)
	return end
}

func withTimeoutOf(ctx context.Context, job *wire.Job) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, millis(job.TimeoutMillis), stopped{wire.Stop{Cause: wire.TimedOut}})
}

// endOf says how a tool that ran under ctx has ended.
func endOf(ctx context.Context, exit exit, began time.Time) wire.End {
	end := wire.End{Started: true, DurationMillis: time.Since(began).Milliseconds()}
	if why := StopOf(ctx); exit.interrupted {
		end.Cause, end.Detail = why.Cause, why.Detail
	}
	end.ExitCode = int32(exit.status.ExitStatus())
	if exit.status.Signaled() {
		end.Signal = int32(exit.status.Signal())
		end.ExitCode = 128 + end.Signal
	}
	return end
}
