package transfer

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"time"
)

// Output is something that a job has described in its frames, and that the manager may fetch.
type Output struct {
	Size int64
	// Open fails if the content is no longer there. The store checks its hash.
	Open func() (io.ReadCloser, error)
}

type outbox struct {
	outputs  map[string]Output
	free     func()
	released chan struct{}
}

// Hold offers a job's outputs, by name, until Release. That calls free.
func (e *Exchange) Hold(jobID string, outputs map[string]Output, free func()) {
	e.held.Store(jobID, &outbox{outputs, free, make(chan struct{})})
}

// Release does nothing for a job that holds no outputs.
func (e *Exchange) Release(jobID string) {
	if box, found := e.held.LoadAndDelete(jobID); found {
		box.(*outbox).free()
		close(box.(*outbox).released)
	}
}

// AwaitRelease returns once a job holds nothing, or ctx ends. It releases the job itself if no transfer comes in patience.
func (e *Exchange) AwaitRelease(ctx context.Context, jobID string, patience time.Duration) {
	box, found := e.held.Load(jobID)
	if !found {
		return
	}
	for wait := patience; wait > 0; wait = e.UntilQuietFor(patience) {
		select {
		case <-box.(*outbox).released:
			return
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
	e.Release(jobID)
}

func (o *outbox) serveOutput(w http.ResponseWriter, r *http.Request) {
	output, found := o.outputs[r.URL.Query().Get("name")]
	if !found {
		http.Error(w, "the job has no such output", http.StatusGone)
		return
	}
	content, err := output.Open()
	if err != nil {
		http.Error(w, "it is no longer as it was when the call ended", http.StatusConflict)
		return
	}
	defer content.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(output.Size, 10))
	deadlines := http.NewResponseController(w)
	// The manager sees a body that ends early.
	_ = relay(w, io.LimitReader(content, output.Size), func() { _ = deadlines.SetWriteDeadline(time.Now().Add(stallTimeout)) })
}
