package simulation

import (
	"context"
	"slices"
	"testing/synctest"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/runner"
)

// spoilingArgument makes a call leave something that no reset can remove.
const spoilingArgument = "--spoil"

// openSession is a container that serves a session. The container's lock guards it.
type openSession struct {
	container *container
	job       *wire.Job
	grants    []string
	running   []*tool
	// ran holds the scripts in the order of their starts, which is all the state that there is.
	ran             []string
	spoiled, closed bool
}

func (c *container) OpenSession(_ context.Context, job *wire.Job, _ runner.Emit, _ func(wire.Stop)) (runner.Session, wire.Stop) {
	seal, _ := c.Seal()
	c.world.require(job.Network == nil || (seal != nil && seal.Sealed), "%s opened a session before its seal", c.instance)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.world.require(c.session == nil && c.tool == nil, "%s was used twice", c.instance)
	c.session = &openSession{container: c, job: job}
	return c.session, wire.Stop{}
}

func (s *openSession) locked(f func()) {
	s.container.mu.Lock()
	defer s.container.mu.Unlock()
	f()
}

func (s *openSession) Run(ctx context.Context, job *wire.Job, emit runner.Emit) wire.End {
	t := &tool{Job: job, container: s.container, ctx: ctx, emit: emit, finish: make(chan struct{}, 1)}
	s.locked(func() {
		alone := !slices.ContainsFunc(s.running, func(other *tool) bool { return !other.Call.Beside })
		s.container.world.require(!s.closed && (alone || job.Call.Beside), "%s ran beside another script, or after the end", job.Call.Name)
		if s.running = append(s.running, t); !job.Call.Beside {
			s.ran = append(s.ran, t.script())
		}
		if s.spoiled = slices.Contains(job.Argv, spoilingArgument); job.Network != nil && len(s.grants) > 0 {
			job.Network.Grant = s.grants[len(s.grants)-1]
		}
	})
	defer s.locked(func() { s.running = slices.DeleteFunc(s.running, func(other *tool) bool { return other == t }) })
	return t.Run()
}

func (s *openSession) Tidy(*wire.End) (why wire.Stop) {
	s.locked(func() {
		if s.spoiled && s.job.Session.Reset {
			why = wire.Stop{Cause: wire.ResetFailed, Detail: "something is left"}
		}
	})
	return why
}

func (s *openSession) SetGrant(grant string) { s.locked(func() { s.grants = append(s.grants, grant) }) }

func (s *openSession) Close() { s.locked(func() { s.closed = true }) }

// finishCalls lets the calls finish that are not meant to last, or all.
func (s *openSession) finishCalls(all bool) {
	s.locked(func() {
		for _, t := range s.running {
			if all || !slices.Contains(t.Argv, lastingArgument) {
				select {
				case t.finish <- struct{}{}:
				default:
				}
			}
		}
	})
	synctest.Wait()
}

// rotateLog is what the kubelet does at 10 MiB.
func (c *container) rotateLog() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.log.Reset()
}
