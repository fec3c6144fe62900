package link

import (
	"context"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const (
	// logPatience is how long a log that cannot be read is tried, enough for a kubelet to restart.
	logPatience = 30 * time.Second
	// logLag is how long a frame may take to reach the log after it reached the attach.
	logLag = 3 * time.Second
)

// readLogWhenDue reads the container log whenever frames are missing, or a caller has asked for it.
func (l *link) readLogWhenDue(ctx context.Context) {
	for {
		select {
		case <-l.logDue:
			l.catchUp(ctx)
		case <-ctx.Done():
			return
		}
	}
}

// catchUp reads the log until no job needs it, or trying again is of no use.
func (l *link) catchUp(ctx context.Context) {
	began := time.Now()
	for delay := 20 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		occasions := l.jobsThatNeedLog()
		if len(occasions) == 0 {
			return
		}
		err := l.readLog(ctx)
		// The kubelet answers BadRequest for a container that it has already removed.
		read := err == nil || apierrors.IsNotFound(err) || apierrors.IsBadRequest(err)
		hopeless := (read && time.Since(began) > logLag) || time.Since(began) > logPatience
		l.update(func() {
			for j, occasion := range occasions {
				if read || hopeless {
					j.known.LogRead = occasion
				}
				j.gapsFinal = hopeless && j.end != nil
			}
		})
		if hopeless || !l.sleep(ctx, delay) {
			return
		}
	}
}

// jobsThatNeedLog gives each the occasion that a read from now on covers.
func (l *link) jobsThatNeedLog() map[*job]LogOccasion {
	l.mu.Lock()
	defer l.mu.Unlock()
	occasions := map[*job]LogOccasion{}
	for _, j := range l.jobs {
		if j.needsLog(l.known.Session != nil) {
			occasions[j] = j.want.ReadLog
		}
	}
	return occasions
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
