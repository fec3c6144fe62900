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

// sendOrders sends what is due, and again at growing intervals for as long as it stays due.
func (l *link) sendOrders(ctx context.Context, w io.Writer) {
	var sent string
	var again <-chan time.Time
	interval := repeatAfter
	for {
		if ping, due := l.nextPing(); due && l.write(w, ping) != nil {
			return
		}
		order, name := l.due()
		if name != sent {
			again, interval = nil, repeatAfter
		}
		if sent = name; name != "" && again == nil {
			if l.write(w, order) != nil {
				return
			}
			again, interval = time.After(interval), min(2*interval, 10*time.Second)
		}
		select {
		case <-l.ordersDue:
		case <-again:
			again = nil
		case <-l.closed:
			// If this is lost, the deletion of the Pod ends the runner.
			_ = l.write(w, wire.Order{Instance: l.view("").Instance, Exit: true})
			return
		case <-ctx.Done():
			return
		}
	}
}

// write sends an order in the runner's protocol, or in both until that is known.
func (l *link) write(w io.Writer, order wire.Order) (err error) {
	l.mu.Lock()
	version := l.version
	l.mu.Unlock()
	if version != wire.Version1 {
		err = wire.WriteOrder(w, order)
	}
	if version != wire.Version && err == nil {
		err = wire.WriteOrderVersion1(w, order)
	}
	return err
}
