package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/transfer"
)

// Session is a sandbox that has been opened for many calls.
type Session interface {
	// Run returns once the call has ended and its output has been emitted. It ends the call when ctx ends.
	Run(ctx context.Context, job *wire.Job, emit Emit) wire.End
	// Tidy follows each call that took its turn, once its end is on its way. It returns a cause if the session must end.
	// unheard is that end if the call had been released, so that nobody will read it.
	Tidy(unheard *wire.End) wire.Stop
	SetGrant(grant string)
	// Close follows the last call, and kills every process.
	Close()
}

// sessionServer takes the calls of a session, each at most once, and ends the session when it is idle or old.
type sessionServer struct {
	id       string
	job      *wire.Job
	out      *emitter
	exchange *transfer.Exchange
	began    time.Time
	ctx      context.Context
	stop     context.CancelCauseFunc
	calls    sync.WaitGroup

	mu sync.Mutex
	// sandbox is nil until the session is open.
	sandbox       Session
	state         wire.SessionState
	idle, expiry  *time.Timer
	lastCallEnded time.Time
	// taken holds every call that has been offered, cancelled or released, and running those that have not ended.
	taken   map[callKey]struct{}
	running map[string]context.CancelCauseFunc
	// lastTurn is closed once the last call in line is over.
	lastTurn chan struct{}
}

// callKey is a short hash of a call's ID, so that a long session's memory of its calls stays small.
type callKey [12]byte

func keyOf(id string) callKey {
	sum := sha256.Sum256([]byte(id))
	return callKey(sum[:])
}

func newSessionServer(ctx context.Context, id string, job *wire.Job, out *emitter, exchange *transfer.Exchange) *sessionServer {
	s := &sessionServer{
		id: id, job: job, out: out, exchange: exchange, began: time.Now(), state: wire.SessionState{LifetimeMillis: job.TimeoutMillis},
		taken: map[callKey]struct{}{}, running: map[string]context.CancelCauseFunc{}, lastTurn: make(chan struct{}),
	}
	close(s.lastTurn)
	s.ctx, s.stop = context.WithCancelCause(ctx)
	s.expiry = time.AfterFunc(millis(job.TimeoutMillis), func() { s.end(wire.Stop{Cause: wire.Expired}) })
	return s
}

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

func (s *sessionServer) end(why wire.Stop) { s.stop(stopped{why}) }

// serve lasts as long as the session, and returns its end. It sends on opened once calls can come.
func (s *sessionServer) serve(in Sandbox, emit Emit, opened chan<- struct{}) wire.End {
	defer s.expiry.Stop()
	sandbox, why := in.OpenSession(s.ctx, s.job, emit, s.end)
	if sandbox == nil {
		s.end(why)
		return neverStarted(StopOf(s.ctx))
	}
	s.mu.Lock()
	s.sandbox, s.state.Open = sandbox, true
	s.idle = time.AfterFunc(millis(s.job.Session.IdleMillis), s.endIfIdle)
	s.mu.Unlock()
	opened <- struct{}{}

	<-s.ctx.Done()
	s.mu.Lock() // From here on, no call is added.
	s.idle.Stop()
	s.mu.Unlock()
	s.calls.Wait()
	sandbox.Close()
	why = StopOf(s.ctx)
	return wire.End{Started: true, Cause: why.Cause, Detail: why.Detail, SessionCalls: s.currentState().Calls, DurationMillis: time.Since(s.began).Milliseconds()}
}

func (s *sessionServer) endIfIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	idle := millis(s.job.Session.IdleMillis)
	switch wait := s.exchange.UntilQuietFor(idle); {
	case len(s.running) > 0 || time.Since(s.lastCallEnded) < idle:
		// A call may have ended, and set the timer anew, just as it fired.
	case wait > 0:
		s.idle.Reset(wait)
	default:
		s.end(wire.Stop{Cause: wire.Idle})
	}
}

func (s *sessionServer) currentState() *wire.SessionState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return new(s.state)
}

func (s *sessionServer) renew(r wire.Renewal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.expiry.Reset(time.Until(s.began.Add(millis(r.LifetimeMillis))))
	}
	if s.state.LifetimeMillis = r.LifetimeMillis; s.sandbox != nil && r.GrantExpires > s.state.GrantExpires {
		s.setGrant(r.Grant, r.GrantExpires)
	}
}

func (s *sessionServer) setGrant(grant string, expires int64) {
	s.sandbox.SetGrant(grant)
	s.state.GrantExpires = expires
}

func (s *sessionServer) release(ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		if id == s.id {
			continue
		}
		s.taken[keyOf(id)] = struct{}{}
		s.out.release(id)
		s.exchange.Release(id)
		if cancel := s.running[id]; cancel != nil {
			cancel(stopped{wire.Stop{Cause: wire.Cancelled}})
		}
	}
}

// obey takes the offer or the cancellation of a call.
func (s *sessionServer) obey(order wire.Order) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, why := order.JobID, cmp.Or(order.Why, wire.Stop{Cause: wire.Cancelled})
	switch _, taken := s.taken[keyOf(id)]; {
	case !order.Cancel && order.Job == nil:
	case taken && !s.out.has(id):
		s.out.decline(id, wire.Released)
	case order.Cancel && s.running[id] != nil:
		s.running[id](stopped{why})
	case taken:
		s.out.decline(id, wire.AlreadyTaken)
	case order.Cancel:
		s.take(id, "")(wire.Frame{End: new(neverStarted(why))})
	case order.Job.Call == nil:
		s.out.decline(id, wire.Busy)
	case s.sandbox != nil || s.ctx.Err() != nil:
		// An offer to a session that is still being opened will be made again.
		s.accept(id, order.Job)
	}
}

func (s *sessionServer) take(id, name string) Emit {
	s.taken[keyOf(id)] = struct{}{}
	return s.out.forJob(id, name, true)
}

// accept is called with the lock held.
func (s *sessionServer) accept(id string, job *wire.Job) {
	if s.state.Calls >= wire.MaxSessionCalls {
		s.end(wire.Stop{Cause: wire.Expired, Detail: fmt.Sprintf("it has served %d calls, which is the most", s.state.Calls)})
	}
	emit := s.take(id, job.Call.Name)
	if s.ctx.Err() != nil {
		emit(wire.Frame{End: s.markIfEnded(neverStarted(StopOf(s.ctx)))})
		return
	}
	s.state.Calls, job.ID = s.state.Calls+1, id
	// Of two grants of one second, the call's has the credentials that its caller counts on.
	if network := job.Network; network != nil && network.Grant != "" && network.GrantExpires >= s.state.GrantExpires {
		s.setGrant(network.Grant, network.GrantExpires)
	}
	emit(wire.Frame{Accepted: true, SessionCalls: s.state.Calls})
	ctx, cancel := context.WithCancelCause(s.ctx)
	s.running[id] = cancel
	finish := func(end wire.End) {
		cancel(nil)
		s.mu.Lock()
		defer s.mu.Unlock()
		emit(wire.Frame{End: s.markIfEnded(end)})
		if !s.out.has(id) {
			s.exchange.Release(id) // It was released before it held anything.
		}
		s.lastCallEnded = time.Now()
		if delete(s.running, id); s.ctx.Err() == nil {
			s.idle.Reset(millis(s.job.Session.IdleMillis))
		}
	}
	if job.Call.Beside && !s.job.Session.Reset {
		s.calls.Go(func() { finish(s.sandbox.Run(ctx, job, emit)) })
		return
	}
	before, mine := s.lastTurn, make(chan struct{})
	s.lastTurn = mine
	s.calls.Go(func() {
		defer close(mine)
		select {
		case <-before:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			finish(neverStarted(StopOf(ctx)))
			<-before
			return
		}
		end := s.sandbox.Run(ctx, job, emit)
		var unheard *wire.End
		if !s.out.has(id) {
			unheard = &end
		}
		if finish(end); s.job.Session.Reset {
			s.exchange.AwaitRelease(s.ctx, id, linger) // The reset would remove what the manager has yet to fetch.
		}
		if s.ctx.Err() != nil {
			return
		}
		if why := s.sandbox.Tidy(unheard); why.Cause != "" {
			s.end(why)
		}
	})
}

// markIfEnded tells a call that the session's end stopped from one that was stopped alone.
func (s *sessionServer) markIfEnded(end wire.End) *wire.End {
	end.SessionEnded = s.ctx.Err() != nil && end.Cause != "" && end.Cause == StopOf(s.ctx).Cause
	return &end
}
