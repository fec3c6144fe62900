package transfer

import (
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

const (
	// stallTimeout is how long a request may move no byte. The manager then repeats it.
	stallTimeout = 20 * time.Second
	// maxConnections leaves room for each command of a session, and bounds what a tool can make the runner hold.
	maxConnections = 40
)

// Exchange holds what a runner's jobs await and offer. The zero value is ready, and has no visitors until Listen.
type Exchange struct {
	inboxes sync.Map // of *Inbox, by job
	held    sync.Map // of *outbox, by job

	mu      sync.Mutex
	serving int
	lastUse time.Time
}

// Listen serves helpers for as long as the process lives.
func (e *Exchange) Listen() error {
	listener, err := net.Listen("unix", socketName())
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: e.Handler(), ReadHeaderTimeout: stallTimeout, IdleTimeout: stallTimeout, MaxHeaderBytes: 4 << 10,
		ErrorLog: log.New(io.Discard, "", 0), // Otherwise a tool could write to the container log.
	}
	go func() { _ = server.Serve(netutil.LimitListener(listener, maxConnections)) }() // If it fails, so does each transfer.
	return nil
}

// Handler answers the manager's requests.
func (e *Exchange) Handler() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /jobs/{job}/awaited", forJob(e, &e.inboxes, (*Inbox).serveAwaited))
	routes.Handle("PUT /jobs/{job}/inputs/{index}", forJob(e, &e.inboxes, (*Inbox).serveInput))
	routes.Handle("GET /jobs/{job}/output", forJob(e, &e.held, (*outbox).serveOutput))
	return routes
}

func forJob[Box any](e *Exchange, boxes *sync.Map, serve func(Box, http.ResponseWriter, *http.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		box, found := boxes.Load(r.PathValue("job"))
		if !found {
			http.Error(w, "the runner has nothing for that job", http.StatusGone)
			return
		}
		e.count(1)
		defer e.count(-1)
		serve(box.(Box), w, r)
	}
}

func (e *Exchange) count(requests int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.serving, e.lastUse = e.serving+requests, time.Now()
}

// UntilQuietFor is how long it takes, unless another transfer comes, until there has been none for a time.
func (e *Exchange) UntilQuietFor(quiet time.Duration) time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.serving > 0 {
		return quiet
	}
	return max(time.Until(e.lastUse.Add(quiet)), 0)
}
