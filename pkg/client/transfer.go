package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

const (
	// parallelTransfers hides the round trips of many small objects.
	parallelTransfers = 4
	// stallTimeout ends an attempt that moves no byte.
	stallTimeout = time.Minute
	// maxRefusalBytes bounds what is read of an answer that is not the content.
	maxRefusalBytes = 16 << 10
)

var errStalled = errors.New("the transfer stalled")

// store reaches the store of large files, through the API server.
type store struct {
	http         *http.Client
	server       *url.URL
	stallTimeout time.Duration
}

func newStore(config *rest.Config) (*store, error) {
	config = rest.CopyConfig(config)
	// Over HTTP/2 the API server takes 256 KiB of an upload for each round trip, and a transfer would hold up the watches
	// that share its connection. Compression would cost more than it saves, and shift the offsets of a Range.
	config.NextProtos, config.DisableCompression = []string{"http/1.1"}, true
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	// The transport adds the credentials to every request, so none may go where a redirect points.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &store{http: &http.Client{Transport: transport, CheckRedirect: stay}, server: server, stallTimeout: stallTimeout}, err
}

// request makes a request for a URL of a status.
func (s *store) request(ctx context.Context, method, signed string, body io.Reader) (*http.Request, error) {
	target, err := url.ParseRequestURI(signed)
	if err != nil || !strings.HasPrefix(signed, "/") || strings.HasPrefix(signed, "//") {
		return nil, finalError{errors.New("its URL is not a path on the API server")}
	}
	full := *s.server
	full.Path, full.RawPath, full.RawQuery = strings.TrimSuffix(full.Path, "/")+target.Path, "", target.RawQuery
	return http.NewRequestWithContext(ctx, method, full.String(), body)
}

// do returns a successful answer, or else an error that does not hold the URL's signature.
func (s *store) do(request *http.Request) (*http.Response, error) {
	response, err := s.http.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		failed.URL, _, _ = strings.Cut(failed.URL, "?")
	}
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	var status metav1.Status
	_ = json.NewDecoder(io.LimitReader(response.Body, maxRefusalBytes)).Decode(&status) // A proxy's page leaves only the code.
	refused := &refusal{code: response.StatusCode, message: cmp.Or(status.Message, response.Status)}
	switch refused.code {
	case http.StatusForbidden, http.StatusBadRequest, http.StatusGone, http.StatusInsufficientStorage, http.StatusRequestedRangeNotSatisfiable:
		return nil, finalError{refused}
	}
	return nil, refused
}

// refusal is an answer of the store's, or of the API server in its place.
type refusal struct {
	code    int
	message string
}

func (r *refusal) Error() string { return r.message }

// Status makes it readable by k8s.io/apimachinery/pkg/api/errors.
func (r *refusal) Status() metav1.Status {
	return metav1.Status{Status: metav1.StatusFailure, Code: int32(r.code), Message: r.message}
}

func (r *refusal) Is(target error) bool { return target == ErrFileGone && r.code == http.StatusGone }

func refusedWith(err error, code int) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.code == code
}

// finalError is a failure that another attempt would meet too.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// attempt is the context of one request, which ends if it stalls.
type attempt struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	timeout time.Duration
}

func (s *store) newAttempt(ctx context.Context) *attempt {
	ctx, cancel := context.WithCancelCause(ctx)
	return &attempt{ctx, cancel, time.AfterFunc(s.stallTimeout, func() { cancel(errStalled) }), s.stallTimeout}
}

// expectBytes starts the wait for a stall anew, and pause suspends it.
func (a *attempt) expectBytes() { a.timer.Reset(a.timeout) }
func (a *attempt) pause()       { a.timer.Stop() }

func (a *attempt) end() {
	a.pause()
	a.cancel(nil)
}

// retries paces the attempts of one transfer.
type retries struct {
	timeout  time.Duration
	furthest int64
	deadline time.Time
	delay    time.Duration
}

func (c *Client) newRetries() *retries {
	return &retries{timeout: cmp.Or(c.TransferRetryTimeout, c.RetryTimeout), furthest: -1}
}

// wait follows an attempt that failed after so many bytes, and returns nil if another is due. Only a byte that no
// earlier attempt reached is progress, so an upload that always breaks halfway is given up.
func (r *retries) wait(ctx context.Context, reached int64, failure error) error {
	if reached > r.furthest {
		r.furthest, r.deadline, r.delay = reached, time.Now().Add(r.timeout), firstDelay
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(failure, new(finalError)):
		return failure
	case !time.Now().Before(r.deadline):
		return fmt.Errorf("%w; the last attempt ended with: %w", ErrStoreUnreachable, failure)
	}
	delay := r.delay
	r.delay = min(2*delay, longestDelay)
	return sleep(ctx, delay)
}
