package link

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const (
	// heartbeatInterval is how long a runner may have nothing to say before it is pinged.
	heartbeatInterval = 5 * time.Second
	// lateAfter is how long its answer may take before it stops counting as responsive.
	lateAfter = 2 * time.Second
	// After firstPatience without an answer, the attach is made again. Each time that happens the patience doubles, so
	// that a path which is merely slow gets through in the end.
	firstPatience, longestPatience = 10 * time.Second, 40 * time.Second
)

var errSilent = errors.New("the runner does not answer")

// keepHeartbeat pings a runner that is quiet. It returns errSilent if no answer comes in time, and nil when ctx ends.
func (l *link) keepHeartbeat(ctx context.Context, patience time.Duration) error {
	for {
		l.mu.Lock()
		if l.asked.IsZero() && time.Since(l.heard) >= heartbeatInterval {
			l.ping()
		}
		heard, asked, late := l.heard, l.asked, l.late
		l.mu.Unlock()

		var next time.Time
		switch waited := time.Since(asked); {
		case asked.IsZero():
			next = heard.Add(heartbeatInterval)
		case waited >= patience:
			return errSilent
		case waited < lateAfter:
			next = asked.Add(lateAfter)
		default:
			next = time.Now().Add(min(patience-waited, lateAfter))
			if !late {
				l.markLate(asked)
			}
		}
		select {
		case <-time.After(time.Until(next)):
		case <-l.pinged:
		case <-ctx.Done():
			return nil
		}
	}
}

// markLate does nothing if the answer to what was asked has just come.
func (l *link) markLate(asked time.Time) {
	l.update(func() {
		if l.late = l.asked.Equal(asked); l.late && l.known.Connected {
			l.known.Problem = errSilent.Error()
		}
	})
}

// ping has a ping sent. The caller holds the lock.
func (l *link) ping() {
	if l.pingDue = true; l.asked.IsZero() {
		l.asked = time.Now()
	}
	signal(l.ordersDue)
	signal(l.pinged)
}

// nextPing returns each ping once.
func (l *link) nextPing() (_ wire.Order, due bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	due, l.pingDue = l.pingDue, false
	return wire.Order{Instance: l.known.Instance, Ping: true}, due
}

// heardReader counts any byte from the runner as a heartbeat.
type heardReader struct {
	io.Reader
	link *link
}

func (r heardReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if n > 0 {
		r.link.hear()
	}
	return n, err
}

// hear reports a change only if someone was waiting for it, so that an ordinary heartbeat causes no reconcile.
func (l *link) hear() {
	l.mu.Lock()
	awaited := l.late || l.known.AwaitsPing
	l.heard, l.asked = time.Now(), time.Time{}
	l.mu.Unlock()
	if awaited {
		l.update(func() { l.late, l.known.AwaitsPing = false, false })
	}
}
