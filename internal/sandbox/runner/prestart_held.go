package runner

import (
	"bytes"
	"sync"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// lastWordsBytes leaves room for the rest of a message in a status.
const lastWordsBytes = 600

// heldFrames keeps the frames of a prestarted tool until there is a job that they belong to. Their senders' caps bound them.
type heldFrames struct {
	mu     sync.Mutex
	frames []wire.Frame
	// to is nil until they are released.
	to Emit
}

func (h *heldFrames) emit(frame wire.Frame) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.to != nil {
		h.to(frame)
	} else {
		h.frames = append(h.frames, frame)
	}
}

// release sends the frames so far, and each later one as it comes.
func (h *heldFrames) release(to Emit) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, frame := range h.frames {
		to(frame)
	}
	h.frames, h.to = nil, to
}

func (h *heldFrames) drop() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.frames = nil
}

// lastWords is the end of stderr, or of stdout if stderr is empty.
func (h *heldFrames) lastWords() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	written := map[wire.Stream][]byte{}
	for _, frame := range h.frames {
		if o := frame.Output; o != nil {
			written[o.Stream] = append(written[o.Stream], o.Data...)
		}
	}
	words := bytes.TrimSpace(written[wire.Stderr])
	if len(words) == 0 {
		words = bytes.TrimSpace(written[wire.Stdout])
	}
	return string(words[max(len(words)-lastWordsBytes, 0):])
}
