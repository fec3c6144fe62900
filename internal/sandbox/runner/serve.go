package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/transfer"
)

// linger is how long the runner waits for its end frame to be acknowledged. An attach that is slow loses what
// was written just before an exit. After this, the manager reads the container log. A transfer starts the wait anew.
const linger = time.Minute

// Sandbox is all that a Server needs of its container. The manager's simulation has one that starts no process.
type Sandbox interface {
	// CheckSeal starts the seal check. It is called at most once.
	CheckSeal(wire.SealOrder)
	// Seal is how the check stands, or nil before it has started. The channel is closed when that changes.
	Seal() (*wire.Seal, <-chan struct{})
	// Prestart starts the tool ahead of its job, and sends each change of how that stands. It is called at most once, and
	// never after Prepare. The tool ends when ctx does, which a cancellation of its job brings about too.
	Prestart(ctx context.Context, order wire.Prestart) <-chan wire.Readiness
	// Prepare does all that must precede a job's code, and runs none of it. It returns either the job or why it cannot run.
	// The job ends when ctx does.
	Prepare(ctx context.Context, job *wire.Job, emit Emit) (PreparedJob, wire.Stop)
	// OpenSession is Prepare for a job that is a session. The sandbox calls end if the session cannot go on.
	OpenSession(ctx context.Context, job *wire.Job, emit Emit, end func(wire.Stop)) (Session, wire.Stop)
}

// PreparedJob is a job that lacks only its start.
type PreparedJob interface {
	// Run returns once all of the job's processes have ended, and its output has been emitted.
	Run() wire.End
}

// Emit sends a frame of a job. It never blocks.
type Emit func(wire.Frame)

// Server is the runner's side of the protocol. It takes one job and declines every other, unless that job is a session
// and the others are its calls.
type Server struct {
	// Instance tells this process from a later one in the same container.
	Instance string
	PodUID   string
	Sandbox  Sandbox
	// Exchange is where the Sandbox awaits and holds large files. It is nil for one that has none.
	Exchange *transfer.Exchange

	out *emitter
	// jobID names the job that was accepted or cancelled, and stopJob ends it.
	jobID   string
	stopJob context.CancelCauseFunc
	// session is nil unless that job is one. sessionChanged says that its state should be announced.
	session        *sessionServer
	sessionChanged chan struct{}
	// sealChanged is nil until the seal check has started.
	sealChanged <-chan struct{}
	// These are nil until a prestart is ordered.
	readiness        *wire.Readiness
	readinessChanges <-chan wire.Readiness
	stopPrestarted   context.CancelCauseFunc
	// lingered is closed once the job's end has gone unacknowledged for too long.
	lingered chan struct{}
}

// Serve obeys orders until it is told to exit, its job's end has lingered, or ctx ends. It goes on if stdin ends.
func (s *Server) Serve(ctx context.Context, stdin io.Reader, stdout io.Writer) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.out, s.lingered = newEmitter(ctx, stdout, s.Instance), make(chan struct{})
	s.Exchange = cmp.Or(s.Exchange, &transfer.Exchange{})
	orders := readOrders(ctx, stdin)
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.lingered:
			// Whoever comes later has only the container log, which a long session may have rotated.
			s.out.replayAllAndFlush()
			return
		case <-s.sessionChanged:
			s.announce()
		case <-s.sealChanged:
			s.announce()
		case readiness := <-s.readinessChanges:
			s.readiness = &readiness
			s.announce()
		case order := <-orders:
			if order.Exit && order.Instance == s.Instance {
				return
			}
			s.obey(ctx, order)
		}
	}
}

func readOrders(ctx context.Context, stdin io.Reader) <-chan wire.Order {
	orders := make(chan wire.Order)
	go func() {
		for order := range wire.Orders(stdin) {
			select {
			case orders <- order:
			case <-ctx.Done():
				return
			}
		}
	}()
	return orders
}

func (s *Server) obey(ctx context.Context, order wire.Order) {
	if s.session != nil && order.Instance == s.Instance {
		s.session.release(order.Release)
	}
	switch {
	case order.Instance != s.Instance:
		// Anyone may ask, and whoever addressed another instance needs to learn of this one.
		s.announce()
	case order.Ping:
		s.out.heartbeat()
	case order.Seal != nil:
		if s.sealChanged == nil {
			s.Sandbox.CheckSeal(*order.Seal)
			s.announce()
		}
	case order.Prestart != nil:
		if s.readiness == nil && s.jobID == "" {
			s.prestart(ctx, *order.Prestart)
		}
	case order.Renewal != nil && s.session != nil:
		s.session.renew(*order.Renewal)
		s.announce()
	case order.JobID == "":
	case order.Replay > 0:
		s.out.replay(order.JobID, order.Replay)
	case s.session != nil && s.jobID != order.JobID:
		s.session.obey(order)
	case s.jobID != "" && s.jobID != order.JobID:
		s.out.decline(order.JobID, wire.Busy)
	case order.Cancel:
		s.cancel(ctx, order.JobID, cmp.Or(order.Why, wire.Stop{Cause: wire.Cancelled}))
	case order.Job != nil && s.jobID == order.JobID:
		s.out.decline(order.JobID, wire.AlreadyTaken)
	case order.Job != nil && order.Job.Call != nil:
		s.out.decline(order.JobID, wire.Busy) // Its session is not here.
	case order.Job != nil:
		s.accept(ctx, order.JobID, order.Job)
	}
}

func (s *Server) announce() {
	state := wire.State{PodUID: s.PodUID, Prestart: s.readiness}
	state.Seal, s.sealChanged = s.Sandbox.Seal()
	if s.session != nil {
		state.Session = s.session.currentState()
	}
	s.out.announce(state)
}

func (s *Server) prestart(ctx context.Context, order wire.Prestart) {
	ctx, s.stopPrestarted = context.WithCancelCause(ctx)
	s.readiness, s.readinessChanges = &wire.Readiness{}, s.Sandbox.Prestart(ctx, order)
	s.announce()
}

func (s *Server) accept(ctx context.Context, id string, job *wire.Job) {
	s.jobID, job.ID = id, id
	ctx, s.stopJob = context.WithCancelCause(ctx)
	emit := s.out.forJob(id, "", job.Session != nil)
	emit(wire.Frame{Accepted: true})
	if job.Session != nil {
		s.session, s.sessionChanged = newSessionServer(ctx, id, job, s.out, s.Exchange), make(chan struct{}, 1)
		go func() { s.end(emit, s.session.serve(s.Sandbox, emit, s.sessionChanged)) }()
		s.announce()
		return
	}
	go func() {
		if prepared, why := s.Sandbox.Prepare(ctx, job, emit); prepared == nil {
			s.end(emit, neverStarted(why))
		} else {
			s.end(emit, prepared.Run())
		}
	}()
}

// cancel ends a job, or takes one that has not come yet as ended, so that a late offer cannot start it.
func (s *Server) cancel(ctx context.Context, id string, why wire.Stop) {
	if s.jobID == "" {
		s.jobID = id
		_, s.stopJob = context.WithCancelCause(ctx)
		s.end(s.out.forJob(id, "", false), neverStarted(why))
	}
	s.stopJob(stopped{why})
	if s.stopPrestarted != nil {
		s.stopPrestarted(stopped{why})
	}
}

func (s *Server) end(emit Emit, end wire.End) {
	emit(wire.Frame{End: &end})
	time.AfterFunc(linger, s.stopLingering)
}

func (s *Server) stopLingering() {
	if wait := s.Exchange.UntilQuietFor(linger); wait > 0 {
		time.AfterFunc(wait, s.stopLingering)
		return
	}
	close(s.lingered)
}

// stopped is the reason that a job's context ends.
type stopped struct{ wire.Stop }

func (s stopped) Error() string { return string(s.Cause) }

// StopOf is why a job's context has ended.
func StopOf(ctx context.Context) wire.Stop {
	var why stopped
	errors.As(context.Cause(ctx), &why)
	return why.Stop
}

// neverStarted is the end of a job whose tool did not run.
func neverStarted(why wire.Stop) wire.End { return wire.End{Cause: why.Cause, Detail: why.Detail} }
