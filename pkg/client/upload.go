package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// storeFullGrace is how long the manager gets to end an execution whose upload found no room.
const storeFullGrace = 10 * time.Second

// deliver sends the uploads of a new execution, unless it finishes first. It returns the last state seen, beside any error.
func (c *Client) deliver(ctx context.Context, e *v1alpha1.ToolExecution, uploads []input) (*v1alpha1.ToolExecution, error) {
	pastWaiting := func(e *v1alpha1.ToolExecution) bool {
		return e.Status.Phase != "" && e.Status.Phase != v1alpha1.PhasePending
	}
	hasURLs := func(e *v1alpha1.ToolExecution) bool { return len(e.Status.Uploads) > 0 || pastWaiting(e) }
	unseen := func(*v1alpha1.ToolExecution) {}
	e, err := executionKind.follow(ctx, c, e, hasURLs, unseen)
	if err != nil || pastWaiting(e) {
		return e, err
	}

	// Whichever of the sending and the watching ends first stops the other.
	both, stop := context.WithCancel(ctx)
	defer stop()
	sent := make(chan error, 1)
	go func() {
		err := c.putAll(both, e.Status.Uploads, uploads)
		sent <- err
		if refusedWith(err, http.StatusInsufficientStorage) {
			_ = sleep(both, storeFullGrace) // It is cut short when the execution ends.
		}
		stop()
	}()
	last, watchErr := executionKind.follow(both, c, e, pastWaiting, unseen)
	watchFailed := watchErr != nil && both.Err() == nil
	stop()
	if sendErr := <-sent; watchErr != nil && !watchFailed {
		return last, sendErr
	}
	return last, watchErr
}

func (c *Client) putAll(ctx context.Context, targets []v1alpha1.Upload, uploads []input) error {
	urls, total := map[string]string{}, int64(0)
	for _, target := range targets {
		urls[target.Name] = target.URL
	}
	for _, upload := range uploads {
		total += upload.size
	}
	progress := newMeter(ctx, Progress{Upload: true, Total: total})
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelTransfers)
	for _, upload := range uploads {
		group.Go(func() error {
			if err := c.put(ctx, urls[upload.name], upload, progress); err != nil {
				return fmt.Errorf("uploading %q: %w", upload.name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// put repeats an upload from its start, until the store has it.
func (c *Client) put(ctx context.Context, url string, upload input, progress *meter) error {
	content, release, err := upload.open()
	if err != nil {
		return invalidCall{err}
	}
	defer release()
	for retries := c.newRetries(); ; {
		body := &uploadBody{content: io.NewSectionReader(content, 0, upload.size), progress: progress, attempt: c.store.newAttempt(ctx)}
		err := c.store.put(url, body)
		sent, readErr := body.finish()
		switch {
		case err == nil:
			progress.add(upload.size - sent)
			return nil
		case readErr != nil:
			return invalidCall{readErr}
		case refusedWith(err, http.StatusBadRequest):
			return invalidCall{fmt.Errorf("%w: %w", errChanged, err)}
		}
		if err := retries.wait(ctx, sent, err); err != nil {
			return err
		}
		progress.add(-sent)
	}
}

func (s *store) put(url string, body *uploadBody) error {
	request, err := s.request(body.attempt.ctx, http.MethodPut, url, body)
	if err != nil {
		return err
	}
	request.ContentLength = body.content.Size()
	request.Header.Set("Content-Type", "application/octet-stream")
	response, err := s.do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusNoContent {
		return fmt.Errorf("something other than the store answered %s", response.Status)
	}
	return nil
}

// uploadBody is the content of one attempt. The transport may go on reading it after the answer has come.
type uploadBody struct {
	content  *io.SectionReader
	progress *meter
	attempt  *attempt

	mu       sync.Mutex
	sent     int64
	readErr  error
	finished bool
}

func (b *uploadBody) Read(into []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.finished {
		return 0, io.ErrClosedPipe
	}
	n, err := b.content.Read(into)
	b.sent += int64(n)
	b.progress.add(int64(n))
	b.attempt.expectBytes()
	if errors.Is(err, io.EOF) && b.sent < b.content.Size() {
		err = errChanged
	}
	if !errors.Is(err, io.EOF) {
		b.readErr = err
	}
	return n, err
}

// finish ends the attempt, and says how much was read, and what went wrong with the local file.
func (b *uploadBody) finish() (sent int64, readErr error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.finished = true
	b.attempt.end()
	return b.sent, b.readErr
}
