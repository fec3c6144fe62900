package runner

import (
	"context"
	"io"
	"sync"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// emitter numbers each job's frames and writes them in order. It never blocks its caller: a stalled attach stalls the
// runner's stdout, and must not delay a timeout. The callers' own caps bound its backlog.
type emitter struct {
	instance string
	wake     chan struct{}

	mu           sync.Mutex
	lastSeq      map[string]int64 // by job
	backlog      []wire.Frame
	heartbeatDue bool
}

func newEmitter(ctx context.Context, w io.Writer, instance string) *emitter {
	e := &emitter{instance: instance, wake: make(chan struct{}, 1), lastSeq: map[string]int64{}}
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
	batch, heartbeatDue := e.backlog, e.heartbeatDue
	e.backlog, e.heartbeatDue = nil, false
	e.mu.Unlock()
	for _, frame := range batch {
		frame.Instance = e.instance
		_ = wire.WriteFrame(w, frame)
	}
	if heartbeatDue {
		_ = wire.WriteHeartbeat(w)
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

func (e *emitter) forJob(id string) Emit {
	return func(frame wire.Frame) {
		e.add(func() {
			e.lastSeq[id]++
			frame.JobID, frame.Seq = id, e.lastSeq[id]
			e.backlog = append(e.backlog, frame)
		})
	}
}

func (e *emitter) announce(state wire.State) {
	e.add(func() {
		for id, last := range e.lastSeq {
			state.Jobs = append(state.Jobs, wire.JobState{ID: id, LastSeq: last})
		}
		e.backlog = append(e.backlog, wire.Frame{State: &state})
	})
}

func (e *emitter) decline(id string, why wire.Declined) {
	e.add(func() { e.backlog = append(e.backlog, wire.Frame{JobID: id, Declined: why}) })
}

func (e *emitter) heartbeat() { e.add(func() { e.heartbeatDue = true }) }
