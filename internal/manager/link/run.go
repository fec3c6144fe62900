package link

import (
	"context"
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
	// logPatience is how long a log that cannot be read is tried, enough for a kubelet to restart.
	logPatience = 30 * time.Second
	// logLag is how long a frame may take to reach the log after it reached the attach.
	logLag = 3 * time.Second
)

// run keeps the link attached until it is closed, its Pod is gone, or ctx ends.
func (l *link) run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go l.fillGaps(ctx)
	go func() {
		select {
		case <-l.closed:
			time.AfterFunc(exitWait, cancel)
		case <-ctx.Done():
		}
	}()

	for delay := 25 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		err := l.attach(ctx)
		gone := false
		l.update(func() {
			l.known.Connected = false
			if err != nil {
				l.known.Problem = err.Error()
			}
			l.gone = l.gone || apierrors.IsNotFound(err)
			gone = l.gone
		})
		if gone || !l.sleep(ctx, delay) {
			return
		}
	}
}

func (l *link) sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-l.closed:
	case <-ctx.Done():
	}
	return false
}

// attach serves one attach, to its end.
func (l *link) attach(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stdin, orders := io.Pipe()
	frames, stdout := io.Pipe()
	defer orders.Close()
	go l.sendOrders(ctx, orders)

	received := make(chan struct{})
	go func() {
		defer close(received)
		for frame, size := range wire.Frames(frames) {
			l.receive(frame, size, true)
			if frame.State != nil && frame.State.PodUID != string(l.uid) {
				cancel()
			}
		}
	}()
	err := l.transport.Attach(ctx, l.pod, stdin, stdout)
	stdout.Close()
	<-received
	return err
}

// sendOrders sends what is due, and again at growing intervals for as long as it stays due.
func (l *link) sendOrders(ctx context.Context, w io.Writer) {
	var sent string
	var again <-chan time.Time
	interval := repeatAfter
	for {
		order, name := l.due()
		if name != sent {
			again, interval = nil, repeatAfter
		}
		if sent = name; name != "" && again == nil {
			if wire.WriteOrder(w, order) != nil {
				return
			}
			again, interval = time.After(interval), min(2*interval, 10*time.Second)
		}
		select {
		case <-l.orders:
		case <-again:
			again = nil
		case <-l.closed:
			// If this is lost, the deletion of the Pod ends the runner.
			_ = wire.WriteOrder(w, wire.Order{Instance: l.view().Instance, Exit: true})
			return
		case <-ctx.Done():
			return
		}
	}
}

// fillGaps reads the container log whenever frames are missing, or the container has stopped.
func (l *link) fillGaps(ctx context.Context) {
	for {
		select {
		case <-l.gaps:
			l.catchUp(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (l *link) catchUp(ctx context.Context) {
	began := time.Now()
	for delay := 20 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		l.mu.Lock()
		draining := l.want.Drain && !l.known.Drained
		needed := draining || (l.missing() && (!l.gapsFinal || l.end == nil))
		l.mu.Unlock()
		if !needed {
			return
		}

		err := l.readLog(ctx)
		// The kubelet answers BadRequest for a container that it has already removed.
		read := err == nil || apierrors.IsNotFound(err) || apierrors.IsBadRequest(err)
		hopeless := (read && time.Since(began) > logLag) || time.Since(began) > logPatience
		l.update(func() {
			l.known.Drained = l.known.Drained || (draining && (read || hopeless))
			l.gapsFinal = hopeless && l.end != nil
		})
		if hopeless || !l.sleep(ctx, delay) {
			return
		}
	}
}

func (l *link) readLog(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, logPatience/2)
	defer cancel()
	frames, log := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- l.transport.Log(ctx, l.pod, log)
		log.Close()
	}()
	for frame, size := range wire.Frames(frames) {
		l.receive(frame, size, false)
	}
	return <-done
}
