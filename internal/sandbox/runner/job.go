package runner

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// run takes a job from its files to its end frame. home holds the variables that lead to the tool's home.
func run(ctx context.Context, job *wire.Job, tool *process, home []string, seal *seal, out *emitter) wire.End {
	out.emit(wire.Frame{Accepted: true})

	work, err := openWorkspace(".", job.Files)
	if err != nil {
		return wire.End{Cause: wire.BadFiles, Detail: err.Error()}
	}
	defer work.close()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	spec := launchSpec{Argv: job.Argv, Limits: job.Limits}
	var proxyVariables []string
	var egress *gateway
	if job.Network != nil {
		if seal == nil {
			return wire.End{Cause: wire.Unsealed, Detail: "its seal was never checked"}
		}
		if why := seal.await(ctx); why.Cause != "" {
			return neverStarted(why)
		}
		go seal.guard(ctx, stop)
		family, loopback := seal.family()
		egress, err = openGateway(job.Network, seal.order.Proxy, loopback, out)
		if err != nil {
			return wire.End{Cause: wire.GuardFailed, Detail: err.Error()}
		}
		defer egress.close()
		spec.TCPFamily, proxyVariables = family, egress.variables()
	}
	spec.Env = environment(os.Environ(), slices.Concat(home, proxyVariables), job)
	prepareUserSite(spec.Env, spec.Argv)

	if egress != nil {
		spec.Env = egress.completeEnvironment(spec.Env)
	}

	stdout := capture(tool.stdout, wire.Stdout, job.Limits.OutputBytes, out)
	stderr := capture(tool.stderr, wire.Stderr, job.Limits.OutputBytes, out)
	if ctx.Err() != nil {
		return neverStarted(stopOf(ctx))
	}

	began := time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(job.TimeoutMillis)*time.Millisecond, stopped{wire.Stop{Cause: wire.TimedOut}})
	defer cancel()
	if failure := tool.start(spec, job.Stdin); failure != nil {
		return neverStarted(wire.Stop(*failure))
	}

	exit := tool.wait(ctx)
	end := wire.End{Started: true, DurationMillis: time.Since(began).Milliseconds()}
	if why := stopOf(ctx); exit.interrupted {
		end.Cause, end.Detail = why.Cause, why.Detail
	}
	end.ExitCode = int32(exit.status.ExitStatus())
	if exit.status.Signaled() {
		end.Signal = int32(exit.status.Signal())
		end.ExitCode = 128 + end.Signal
	}
	measure(&end)

	end.StdoutBytes, end.StderrBytes = stdout.finish(), stderr.finish()
	room := job.Limits.OutputBytes - end.StdoutBytes - end.StderrBytes
	files, omitted := work.collect(job, room)
	for _, f := range files {
		out.emit(wire.Frame{File: &f})
	}
	end.FilesOmitted = omitted
	return end
}
