package runner

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// emitter numbers each job's frames and writes them in order. It never blocks its caller: a stalled attach stalls the
// runner's stdout, and must not delay a timeout. The callers' own caps bound its backlog.
type emitter struct {
	instance string
	wake     chan struct{}

	mu           sync.Mutex
	jobs         map[string]*jobFrames
	backlog      []wire.Frame
	heartbeatDue bool
	// flushed, if set, is closed once the backlog has been written.
	flushed chan struct{}
}

// jobFrames is what has been sent of one job.
type jobFrames struct {
	name    string
	lastSeq int64
	// kept holds every frame, if the job is a session or a call in one.
	kept []wire.Frame
	// replaying says that the backlog holds a replay already.
	replaying bool
}

func newEmitter(ctx context.Context, w io.Writer, instance string) *emitter {
	e := &emitter{instance: instance, wake: make(chan struct{}, 1), jobs: map[string]*jobFrames{}}
	go func() {
		for {
			select {
			case <-e.wake:
				e.flush(w)
			case <-ctx.Done():
				return
			}
		}
	}()
	return e
}

// flush drops errors, since there is nowhere to report a broken stdout. The manager sees the silence.
func (e *emitter) flush(w io.Writer) {
	e.mu.Lock()
	batch, heartbeatDue, flushed := e.backlog, e.heartbeatDue, e.flushed
	e.backlog, e.heartbeatDue, e.flushed = nil, false, nil
	for _, job := range e.jobs {
		job.replaying = false
	}
	e.mu.Unlock()
	for _, frame := range batch {
		frame.Instance = e.instance
		_ = wire.WriteFrame(w, frame)
	}
	if heartbeatDue {
		_ = wire.WriteHeartbeat(w)
	}
	if flushed != nil {
		close(flushed)
	}
}

// add changes what is to be written, under the lock.
func (e *emitter) add(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// forJob is called once for each job. With keep, its frames can be replayed until they are released.
func (e *emitter) forJob(id, name string, keep bool) Emit {
	job := &jobFrames{name: name}
	e.add(func() { e.jobs[id] = job })
	return func(frame wire.Frame) {
		e.add(func() {
			if e.jobs[id] != job {
				return
			}
			job.lastSeq++
			frame.JobID, frame.Seq = id, job.lastSeq
			if e.backlog = append(e.backlog, frame); keep {
				job.kept = append(job.kept, frame)
			}
		})
	}
}

// release drops a job's frames, and any that it has yet to emit.
func (e *emitter) release(id string) { e.add(func() { delete(e.jobs, id) }) }

func (e *emitter) has(id string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.jobs[id] != nil
}

func (e *emitter) replay(id string, from int64) {
	e.add(func() {
		switch job := e.jobs[id]; {
		case job == nil:
			e.backlog = append(e.backlog, wire.Frame{JobID: id, Declined: wire.Released})
		case !job.replaying && from <= int64(len(job.kept)):
			e.backlog, job.replaying = append(e.backlog, job.kept[from-1:]...), true
		}
	})
}

// replayAllAndFlush returns once all that was kept has been written again, or stdout has proved to be stalled.
func (e *emitter) replayAllAndFlush() {
	flushed := make(chan struct{})
	e.add(func() {
		for _, job := range e.jobs {
			e.backlog = append(e.backlog, job.kept...)
		}
		e.flushed = flushed
	})
	select {
	case <-flushed:
	case <-time.After(5 * time.Second):
	}
}

func (e *emitter) announce(state wire.State) {
	e.add(func() {
		for id, job := range e.jobs {
			state.Jobs = append(state.Jobs, wire.JobState{ID: id, LastSeq: job.lastSeq, Name: job.name})
		}
		e.backlog = append(e.backlog, wire.Frame{State: &state})
	})
}

func (e *emitter) decline(id string, why wire.Declined) {
	e.add(func() { e.backlog = append(e.backlog, wire.Frame{JobID: id, Declined: why}) })
}

func (e *emitter) heartbeat() { e.add(func() { e.heartbeatDue = true }) }
