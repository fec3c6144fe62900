package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
)

// A Pod is given up once it has failed this often, and for this long, without a file getting through.
const podAttempts, podPatience = 3, 90 * time.Second

// runner is a client of one Pod's runner, whose answers are untrusted. Each of its connections is an exec.
type runner struct {
	ctx    context.Context
	close  context.CancelFunc
	client *http.Client
	// execFailure is why the last exec ended badly. The client sees only that its connection has.
	execFailure atomic.Pointer[error]

	failures     int
	failingSince time.Time
}

func (e *execution) connect(ctx context.Context, pod string) *runner {
	r := &runner{}
	r.ctx, r.close = context.WithCancel(ctx)
	dial := func(context.Context, string, string) (net.Conn, error) {
		ours, theirs := net.Pipe()
		ctx, cancel := context.WithCancel(r.ctx)
		go func() {
			defer theirs.Close()
			var complaint firstWords
			if err := e.config.Exec(ctx, types.NamespacedName{Namespace: e.key.Namespace, Name: pod}, quietPipe{theirs}, quietPipe{theirs}, &complaint); err != nil && ctx.Err() == nil {
				r.execFailure.Store(new(fmt.Errorf("exec: %w%s", err, complaint.String())))
			}
		}()
		return execConn{ours, cancel}, nil
	}
	r.client = &http.Client{
		Transport:     &http.Transport{DialContext: dial, DisableCompression: true, MaxResponseHeaderBytes: 4 << 10},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return r
}

// execConn ends its exec when it is closed.
type execConn struct {
	net.Conn
	endExec context.CancelFunc
}

func (c execConn) Close() error {
	c.endExec()
	return c.Conn.Close()
}

// quietPipe takes its closing for an ordinary end. Otherwise client-go logs an error for each exec that the manager ends.
type quietPipe struct{ pipe net.Conn }

func (q quietPipe) Read(p []byte) (int, error) {
	n, err := q.pipe.Read(p)
	if err != nil {
		return n, io.EOF
	}
	return n, nil
}

func (q quietPipe) Write(p []byte) (int, error) {
	_, _ = q.pipe.Write(p) // Whoever closed the pipe has ended the exec too.
	return len(p), nil
}

// firstWords keeps the beginning of the helper's stderr.
type firstWords struct {
	mu   sync.Mutex
	text []byte
}

func (w *firstWords) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.text = append(w.text, p[:min(len(p), 300-len(w.text))]...)
	return len(p), nil
}

func (w *firstWords) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.TrimRight(": "+string(w.text), ": \n")
}

// The runner's final answers, as package wire describes them.
var (
	errNothingThere = errors.New("its runner no longer has it")
	errChanged      = errors.New("a process changed, replaced or removed it while it was collected")
)

// do returns the body of a success.
func (r *runner) do(ctx context.Context, method, path string, content io.Reader, size int64) (io.ReadCloser, error) {
	if size == 0 {
		content = nil
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://runner"+path, content)
	if err != nil {
		return nil, err
	}
	request.ContentLength = size
	response, err := r.client.Do(request)
	if err != nil {
		if failure := r.execFailure.Swap(nil); failure != nil {
			return nil, *failure
		}
		return nil, withoutURL(err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusGone:
		return nil, errNothingThere
	case http.StatusConflict:
		return nil, errChanged
	}
	words, _ := io.ReadAll(io.LimitReader(response.Body, 300))
	return nil, fmt.Errorf("its runner answered: %s", strings.TrimSpace(string(words)))
}

// isHopeless notes a failure, and says whether it is time to give up.
func (r *runner) isHopeless(err error) bool {
	if r.failures++; r.failures == 1 {
		r.failingSince = time.Now()
	}
	// An API server that has just started refuses everything for a moment, so even a refusal gets its attempts.
	refused := apierrors.IsNotFound(err) || (apierrors.IsForbidden(err) && time.Since(r.failingSince) > 20*time.Second)
	return r.ctx.Err() != nil || (r.failures >= podAttempts && (refused || time.Since(r.failingSince) > podPatience))
}

func (r *runner) succeeded() { r.failures = 0 }
