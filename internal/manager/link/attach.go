package link

import (
	"context"
	"errors"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const (
	// repeatAfter is how long an order may go unanswered before it is first sent again.
	repeatAfter = 500 * time.Millisecond
	// exitWait is how long a closed link keeps its attach, for the exit order to arrive.
	exitWait = 2 * time.Second
)

// run keeps the link attached until it is closed, its Pod is gone, or ctx ends.
func (l *link) run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go l.readLogWhenDue(ctx)
	go func() {
		select {
		case <-l.closed:
			time.AfterFunc(exitWait, cancel)
		case <-ctx.Done():
		}
	}()

	patience := firstPatience
	for delay := 25 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		err := l.attach(ctx, patience)
		if errors.Is(err, errSilent) {
			patience = min(2*patience, longestPatience)
		}
		gone := false
		l.update(func() {
			l.known.Connected = false
			if err != nil {
				l.known.Problem = err.Error()
			}
			l.known.PodGone = l.known.PodGone || apierrors.IsNotFound(err)
			gone = l.known.PodGone
		})
		if gone || !l.sleep(ctx, delay) {
			return
		}
	}
}

// sleep returns false, and early, if the link is closed or ctx ends.
func (l *link) sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-l.closed:
	case <-ctx.Done():
	}
	return false
}

// attach serves one attach, until it ends or the runner has left a question unanswered for as long as patience.
func (l *link) attach(ctx context.Context, patience time.Duration) error {
	ctx, end := context.WithCancelCause(ctx)
	stdin, orders := io.Pipe()
	frames, stdout := io.Pipe()
	defer orders.Close()

	l.mu.Lock()
	l.asked = time.Now()
	l.mu.Unlock()
	go l.sendOrders(ctx, orders)
	go func() { end(l.keepHeartbeat(ctx, patience)) }()
	// A transport that is stuck in its handshake may not notice that ctx has ended, so nothing waits for it.
	go func() { end(l.transport.Attach(ctx, l.pod, stdin, stdout)) }()
	context.AfterFunc(ctx, func() { stdout.Close() })

	for frame, size := range wire.Frames(heardReader{frames, l}) {
		l.receive(frame, size, true)
		if frame.State != nil && frame.State.PodUID != string(l.uid) {
			end(nil)
		}
	}
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
