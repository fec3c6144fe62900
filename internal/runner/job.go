package runner

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/toolcell/toolcell/internal/wire"
)

// run takes a job from its files to its end frame.
func run(ctx context.Context, job *wire.Job, tool *process, out *emitter) wire.End {
	out.emit(wire.Frame{Accepted: true})

	work, err := openWorkspace(".", job.Files)
	if err != nil {
		return wire.End{Cause: wire.BadFiles, Detail: err.Error()}
	}
	defer work.close()

	stdout := capture(tool.stdout, wire.Stdout, job.Limits.OutputBytes, out)
	stderr := capture(tool.stderr, wire.Stderr, job.Limits.OutputBytes, out)
	var why stopped
	if errors.As(context.Cause(ctx), &why) {
		return wire.End{Cause: why.cause, Detail: why.detail}
	}

	began := time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(job.TimeoutMillis)*time.Millisecond, stopped{cause: wire.TimedOut})
	defer cancel()
	if failure := tool.start(launchSpec{
		Argv:   job.Argv,
		Env:    environment(os.Environ(), job),
		Limits: job.Limits,
	}, job.Stdin); failure != nil {
		return wire.End{Cause: failure.Cause, Detail: failure.Detail}
	}

	exit := tool.wait(ctx)
	end := wire.End{Started: true, DurationMillis: time.Since(began).Milliseconds()}
	if exit.interrupted && errors.As(context.Cause(ctx), &why) {
		end.Cause, end.Detail = why.cause, why.detail
	}
	end.ExitCode = int32(exit.status.ExitStatus())
	if exit.status.Signaled() {
		end.Signal = int32(exit.status.Signal())
		end.ExitCode = 128 + end.Signal
	}
	measure(&end)

	end.StdoutBytes, end.StderrBytes = stdout.finish(), stderr.finish()
	room := job.Limits.OutputBytes - end.StdoutBytes - end.StderrBytes
	end.FilesOmitted = work.collect(job.Outputs, room, job.Limits.ScratchBytes, func(f wire.File) {
		out.emit(wire.Frame{File: &f})
	})
	return end
}
