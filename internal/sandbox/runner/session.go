package runner

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/reset"
	"github.com/toolcell/toolcell/internal/sandbox/setup"
)

// session is the container once it serves a session. Its calls run in session_call.go.
type session struct {
	ctx       context.Context
	end       func(wire.Stop)
	container *container
	terms     wire.Session
	// base holds the way to the proxy, and the limits and the filter of every process.
	base *preparedJob
	// job is the session's own, with the variables that every call starts from.
	job   *wire.Job
	spawn spawner
	// kernel is nil for a Tool that has none, and baseline for a session that is not reset.
	kernel   *sessionKernel
	baseline *reset.Baseline

	marks    atomic.Uint64
	leftOpen leftOpen
	live     liveOutputs
	// script is the path of the script that is running, if one is.
	script atomic.Pointer[string]
}

func (c *container) OpenSession(ctx context.Context, job *wire.Job, emit Emit, end func(wire.Stop)) (Session, wire.Stop) {
	s := &session{ctx: ctx, end: end, container: c, terms: *job.Session, job: job}
	if why := s.takeContainer(emit); why.Cause != "" {
		return nil, why
	}
	// This is how a broken seal ends the session, between calls too.
	context.AfterFunc(s.base.ctx, func() { end(StopOf(s.base.ctx)) })
	// No call can put the end off, whatever it waits for.
	context.AfterFunc(ctx, children.killAll)
	if why := s.open(); why.Cause != "" {
		end(why)
		s.Close()
		return nil, why
	}
	return s, wire.Stop{}
}

// takeContainer opens the network, or takes it over together with a kernel that waits.
func (s *session) takeContainer(emit Emit) (why wire.Stop) {
	p := s.container.prestarted
	if p == nil {
		s.container.tool.close() // Its launcher could be traced.
		s.base, why = s.container.prepareAnew(s.ctx, s.job, emit)
		return why
	}
	if why = p.takeOver(s.ctx, s.container, s.job); why.Cause != "" {
		return why
	}
	if !p.mayServeSession() {
		p.close()
		return wire.Stop{Cause: wire.GuardFailed, Detail: "it was started ahead for a call, and not for a session"}
	}
	p.output.abandon()
	s.leftOpen.discard(p.tool.streams)
	p.held.drop()
	p.held.release(emit)
	s.base, s.kernel = p.preparedJob, &sessionKernel{session: s, process: p.tool, kernelProcess: p.kernel}
	return wire.Stop{}
}

func (s *session) open() (why wire.Stop) {
	if s.spawn, why = guardedSpawner(s); why.Cause != "" {
		return why
	}
	if s.kernel != nil {
		if why := s.kernel.open(s.base.spec.Env); why.Cause != "" {
			return why
		}
	}
	if !s.terms.Reset {
		return wire.Stop{}
	}
	// gVisor has no folder for POSIX message queues, and there the filter refuses to make one.
	scratch := slices.DeleteFunc(slices.Clone(s.terms.Scratch), func(folder string) bool { return !setup.OnLinux() && unix.Access(folder, unix.F_OK) != nil })
	var err error
	if s.baseline, err = reset.Record(scratch); err != nil {
		return wire.Stop{Cause: wire.ResetFailed, Detail: err.Error()}
	}
	// The first call finds what every later one will. No file is then one that the kernel has open or mapped.
	return s.reset()
}

// specFor returns the launch of a job, with the session's guards whatever the job says.
func (s *session) specFor(job *wire.Job) launchSpec {
	spec := launchSpec{Argv: job.Argv, Env: s.container.environmentOf(job, s.base.egress), Limits: s.job.Limits, Filter: s.base.spec.Filter, disk: s.base.disk}
	spec.Filter.InSession, spec.Untraceable = true, setup.OnLinux()
	if s.kernel != nil && s.terms.Reset {
		spec.Limits.Processes += parentRoom
	}
	return spec
}

func (s *session) nextMark() mark { return firstMark + mark(s.marks.Add(1)) }

// killPatience is how long a killed process may take to go. One with much memory takes a while.
const killPatience = 5 * time.Second

// kill returns once the process has been collected. Another that traces it can prevent that, and then the session ends.
func (s *session) kill(p *process) {
	children.signal(p, unix.SIGKILL)
	defer time.AfterFunc(killPatience, func() { s.end(wire.Stop{Cause: wire.Unkillable}) }).Stop()
	<-p.exited
}

func (s *session) Tidy(unheard *wire.End) wire.Stop {
	switch k := s.kernel; {
	case s.terms.Reset:
		return s.reset()
	case k != nil:
		k.variablesLost = k.variablesLost || (unheard != nil && unheard.KernelLost != "")
		// It starts again while the caller reads the result. If it cannot, the next cell says why.
		_ = k.ensure(s.ctx)
	}
	return wire.Stop{}
}

// reset leaves nothing of the last call. A kernel whose process is in any doubt is replaced, with nothing of that call in place.
func (s *session) reset() wire.Stop {
	for attempt := 0; ; attempt++ {
		var spared []int
		if s.kernel != nil && children.killAllBut(s.kernel.process) {
			spared = []int{s.kernel.process.pid}
		} else {
			children.killAll()
		}
		s.leftOpen.closeAll()
		if err := s.baseline.Restore(spared...); err != nil {
			return wire.Stop{Cause: wire.ResetFailed, Detail: err.Error()}
		}
		switch {
		case s.kernel == nil || len(spared) > 0:
			return wire.Stop{}
		case attempt > 0:
			return wire.Stop{Cause: wire.ResetFailed, Detail: "the kernel keeps processes of its own, so its preload cannot be used with keep: Nothing"}
		}
		if why := s.kernel.ensure(s.ctx); why.Cause != "" {
			return why
		}
	}
}

func (s *session) SetGrant(grant string) {
	if s.base.egress != nil {
		s.base.egress.setGrant(grant)
	}
}

func (s *session) Close() { s.base.close() }
