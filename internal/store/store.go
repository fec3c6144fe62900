package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/permit"
)

// Config is what a Store needs.
type Config struct {
	Storage Storage
	// Keys returns those that sign permits. With none, every request is refused.
	Keys    func() grant.Keys
	Limits  Limits
	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// Limits bound a Store.
type Limits struct {
	// Capacity bounds the bytes of all namespaces, unless it is 0.
	Capacity int64
	// Objects bounds their number, since even an empty one takes memory and disk. A namespace may have half.
	Objects int64
	// Stall is how long a client may move no byte.
	Stall time.Duration
	// Wait is how long a list is held back.
	Wait time.Duration
}

// Store is the HTTP handler.
type Store struct {
	Config
	ledger   *ledger
	recounts singleflight.Group
	metrics  metrics
}

// New counts what the storage holds, and fails if it cannot.
func New(ctx context.Context, config Config) (*Store, error) {
	s := &Store{Config: config, ledger: newLedger(config.Limits)}
	if _, err := s.ledger.recount(ctx, s.Storage, scope{}); err != nil {
		return nil, fmt.Errorf("listing what is stored: %w", err)
	}
	s.metrics = newMetrics(config.Metrics, s.ledger)
	return s, nil
}

func (s *Store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{ResponseWriter: w, request: r, control: http.NewResponseController(w), stall: s.Limits.Stall}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if r.ContentLength != 0 {
		// net/http reads a body that the handler ignores, and would wait for it for ever.
		_ = x.control.SetReadDeadline(time.Now().Add(x.stall))
	}
	err := s.obey(x)
	if err != nil {
		s.log(r, err)
	}
	if x.code != 0 {
		s.metrics.requestsOf(r.Method, x.code).Inc()
		return
	}
	refusal := refusalFor(err)
	code := refusal.Code
	if hungUp(r, err) {
		code = codeHungUp
	}
	s.metrics.requestsOf(r.Method, code).Inc()
	x.refuse(refusal)
}

func (s *Store) obey(x *exchange) error {
	p, err := permit.Verify(x.request.Method, x.request.URL, s.Keys(), time.Now())
	if err != nil {
		return permit.Refuse(permit.Forbidden, err.Error())
	}
	ofObject, ofExecution := p.Object != "", p.Object == "" && p.Execution != ""
	switch {
	case p.Method == http.MethodPut && ofObject:
		return s.put(x, p)
	case p.Method == http.MethodGet && ofObject:
		return s.get(x, p)
	case p.Method == http.MethodGet && ofExecution:
		return s.listObjects(x, p)
	case p.Method == http.MethodGet:
		return s.listExecutions(x)
	case p.Method == http.MethodDelete && ofExecution:
		return s.delete(x, p)
	}
	return errNoSuchRequest
}

// codeHungUp counts a request whose client left before the answer, so that it does not pass for a fault of the store's.
const codeHungUp = 499

func hungUp(r *http.Request, err error) bool {
	return errors.Is(err, context.Canceled) && r.Context().Err() != nil
}

// log leaves out the query, which holds the signature, and what is unsigned, which anyone can send.
func (s *Store) log(r *http.Request, err error) {
	refusal := refusalFor(err)
	if refusal.Code == permit.Forbidden || hungUp(r, err) {
		return
	}
	if broken, ok := errors.AsType[*net.OpError](err); ok && broken.Op == "write" && r.Context().Err() != nil {
		s.Log.Info("a download broke off", "path", r.URL.Path)
		return
	}
	level := slog.LevelInfo
	if refusal == errUnavailable || refusal == errDiskFull {
		level = slog.LevelError
	}
	s.Log.Log(r.Context(), level, "a request failed", "method", r.Method, "path", r.URL.Path, "error", err)
}
