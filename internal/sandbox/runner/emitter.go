package runner

import (
	"io"
	"sync"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// emitter numbers frames and writes them in order. It never blocks its caller: a stalled attach stalls the
// runner's stdout, and must not delay a timeout. The callers' own caps bound its backlog.
type emitter struct {
	instance string
	wake     chan struct{}

	mu      sync.Mutex
	seq     int64
	backlog []wire.Frame
}

func newEmitter(w io.Writer, instance string) *emitter {
	e := &emitter{instance: instance, wake: make(chan struct{}, 1)}
	go func() {
		for range e.wake {
			e.mu.Lock()
			batch := e.backlog
			e.backlog = nil
			e.mu.Unlock()
			for _, frame := range batch {
				// There is nowhere to report a broken stdout. The manager sees the silence.
				_ = wire.WriteFrame(w, frame)
			}
		}
	}()
	return e
}

func (e *emitter) emit(frame wire.Frame) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.seq++
	frame.Seq = e.seq
	e.push(frame)
}

func (e *emitter) announce(state wire.State) {
	e.mu.Lock()
	defer e.mu.Unlock()
	state.LastSeq = e.seq
	e.push(wire.Frame{State: &state})
}

func (e *emitter) push(frame wire.Frame) {
	frame.Instance = e.instance
	e.backlog = append(e.backlog, frame)
	select {
	case e.wake <- struct{}{}:
	default:
	}
}
