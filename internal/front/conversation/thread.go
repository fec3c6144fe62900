package conversation

import (
	"sync"
	"time"
)

// thread is what a Conversation knows of one Tool, from session to session.
type thread struct {
	mu sync.Mutex
	// current is the session that is open or being opened, if any.
	current *heldSession
	// loss is the latest loss of state that no answer has told of.
	loss *loss
	// refusedAt is when a role or a policy last refused a session. It is zero once one has opened.
	refusedAt time.Time
}

// loss is the end of a session that had been open.
type loss struct{ why string }

func (t *thread) held() *heldSession {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.current
}

// forget lets the next call open another session. Only the first word of a session's end counts.
func (t *thread) forget(held *heldSession, lost *loss) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current != held {
		return
	}
	t.current = nil
	if lost != nil {
		t.loss = lost
	}
}

// untoldLoss is read before a call is sent, so that each of several parallel calls is told.
func (t *thread) untoldLoss() *loss {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.loss
}

func (t *thread) told(lost *loss) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.loss == lost {
		t.loss = nil
	}
}

func (t *thread) isRefused() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.refusedAt.IsZero()
}

func (t *thread) setRefused(refused bool) (changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	changed = refused == t.refusedAt.IsZero()
	if t.refusedAt = (time.Time{}); refused {
		t.refusedAt = time.Now()
	}
	return changed
}
