package runner

import (
	"context"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// A runningCall is a command or a cell whose code has begun.
type runningCall struct {
	streams
	// await lasts until the call ends by itself, or ctx ends and it has been stopped.
	await func(ctx context.Context) exit
	// report adds what only this kind of call has to tell.
	report func(*wire.End)
}

func (s *session) Run(ctx context.Context, job *wire.Job, emit Emit) wire.End {
	isCell := s.kernel != nil && job.Script != "" && !job.Call.Beside
	if why := s.awaitReadiness(ctx, isCell); why.Cause != "" {
		return neverStarted(why)
	}
	folder, why := s.openFolder(ctx, job, emit)
	if why.Cause != "" {
		return neverStarted(why)
	}
	defer folder.close()
	if hasStoredFiles(job) {
		// Their delivery has taken a while. A reset would remove them.
		if why := s.awaitReadiness(ctx, isCell && !s.terms.Reset); why.Cause != "" {
			return neverStarted(why)
		}
	}
	spec := s.specFor(job)
	spec.Dir, spec.Mark = folder.path, s.nextMark()
	prepareUserSite(spec.Env, spec.Argv)
	if egress := s.base.egress; egress != nil {
		defer egress.traffic.startTallies(emit).finish()
	}

	before, began := readSessionCounters(), time.Now()
	ctx, cancel := withTimeoutOf(ctx, job)
	defer cancel()
	var call runningCall
	if isCell {
		call, why = s.kernel.startCell(spec, job, emit)
	} else {
		call, why = s.startCommand(ctx, spec)
	}
	if why.Cause != "" {
		return neverStarted(why)
	}
	s.base.spools.wanted.Store(job.Store != nil)
	output := call.capture(s.job.Limits.OutputBytes, s.base.spools, emit)
	endReplays := s.live.add(job.Call.Name, output)
	call.feed(s.live.stdinOf(job))
	stopReports := reportUsage(began, emit)
	exit := call.await(ctx)
	stopReports()
	endReplays()
	end := endOf(ctx, exit, began)
	if s.terms.Reset {
		s.killCall() // As in a Pod of its own, nothing writes a file while it is collected.
	}
	measure(&end, before, readSessionCounters())
	if !s.terms.Reset && end.ExitCode == 0 {
		end.OOMKills = 0 // It was a process of another call.
	}
	output.finish(&end)
	s.leftOpen.discard(call.streams)
	call.report(&end)
	folder.sendOutputs(job, output, emit, &end)
	return end
}

// awaitReadiness returns once the seal holds, and the kernel runs if the call needs it. Neither counts against the timeout.
func (s *session) awaitReadiness(ctx context.Context, needsKernel bool) wire.Stop {
	if s.base.egress != nil {
		if why := s.container.seal.Load().await(ctx); why.Cause != "" {
			return why
		}
	}
	switch {
	case !needsKernel || !s.kernel.process.hasExited():
		return wire.Stop{}
	case s.terms.Reset:
		return s.reset()
	}
	return s.kernel.ensure(ctx)
}

func (s *session) startCommand(ctx context.Context, spec launchSpec) (runningCall, wire.Stop) {
	p, why := s.launch(ctx, spec)
	if p == nil {
		return runningCall{}, why
	}
	return runningCall{streams: p.streams, report: func(*wire.End) {}, await: func(ctx context.Context) exit {
		return p.await(ctx, func() {
			if spec.Mark.kill(0); s.terms.Reset {
				s.killCall()
			}
			s.kill(p)
		})
	}}, wire.Stop{}
}

// killCall kills all that a call has started, in a session that runs one at a time.
func (s *session) killCall() {
	if s.kernel == nil || !children.killAllBut(s.kernel.process) {
		children.killAll()
	}
}
