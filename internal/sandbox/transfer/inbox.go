package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/declared"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// Inbox takes one job's stored files, in the order of the job.
type Inbox struct {
	next       atomic.Int64
	deliveries chan delivery
	closed     chan struct{}
	forget     func()
}

// A delivery is a request that waits to be read and answered.
type delivery struct {
	index int
	body  io.Reader
	// deadlines are those of its connection.
	deadlines *http.ResponseController
	answer    chan error
}

func (d delivery) contentOf(ctx context.Context, file wire.File) *declared.Content {
	return declared.NewContent(file.Size, file.SHA256, func(buffer []byte) (int, error) {
		_ = d.deadlines.SetReadDeadline(time.Now().Add(stallTimeout)) // The read tells if the connection is gone.
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		return d.body.Read(buffer)
	})
}

// Expect opens a job's inbox.
func (e *Exchange) Expect(jobID string) *Inbox {
	in := &Inbox{deliveries: make(chan delivery), closed: make(chan struct{}), forget: func() { e.inboxes.Delete(jobID) }}
	e.inboxes.Store(jobID, in)
	return in
}

// Close turns every later delivery away.
func (in *Inbox) Close() {
	in.forget()
	close(in.closed)
}

// Receive passes a file's content to place, which must read it to its end before it takes it for whole. Content that breaks
// off, or has another hash, ends in an error, and place is then called again with the next delivery.
func (in *Inbox) Receive(ctx context.Context, index int, file wire.File, place func(io.Reader) error) error {
	in.next.Store(int64(index))
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case d := <-in.deliveries:
			if d.index != index {
				d.answer <- fmt.Errorf("the runner awaits file %d", index)
				continue
			}
			content := d.contentOf(ctx, file)
			stop := context.AfterFunc(ctx, func() { _ = d.deadlines.SetReadDeadline(time.Now()) })
			err := place(content)
			stop()
			if err == nil {
				in.next.Add(1)
			}
			if d.answer <- err; content.Failure() == nil {
				return err
			}
		}
	}
}

func (in *Inbox) serveAwaited(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, in.next.Load()) }

func (in *Inbox) serveInput(w http.ResponseWriter, r *http.Request) {
	index, err := strconv.Atoi(r.PathValue("index"))
	if err == nil {
		d := delivery{index, r.Body, http.NewResponseController(w), make(chan error)}
		select {
		case in.deliveries <- d:
			err = <-d.answer
		case <-in.closed:
			err = errors.New("the job awaits no more files")
		}
	}
	if err != nil {
		w.Header().Set("Connection", "close") // The rest of the body is not worth reading.
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}
