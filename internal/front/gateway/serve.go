package gateway

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/internal/protocol/relay"
	"github.com/toolcell/toolcell/pkg/client"
)

// KeySize is the length in bytes of the key that the replicas share.
const KeySize = 32

const (
	maxHeaderBytes = 16 << 10
	// drainTimeout and cancelTimeout together end before a Pod's grace period does.
	drainTimeout, cancelTimeout = 20 * time.Second, 3 * time.Second
)

// Config is all that a gateway needs.
type Config struct {
	Options
	// Cluster gives the API server's address and CA. Its credentials are never used.
	Cluster *rest.Config
	// Key returns the key that the replicas share. It is called for each use, so the key can be replaced.
	Key func() ([]byte, error)
	// TLS is nil for plain HTTP.
	TLS     *tls.Config
	Version string
	Log     *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Serve answers requests until ctx ends. It then lets those that have begun finish, for a while.
func Serve(ctx context.Context, listener net.Listener, config Config) error {
	if err := config.Check(); err != nil {
		return err
	}
	handler := newHandler(config)
	server := &http.Server{
		Handler: handler, TLSConfig: config.TLS, ErrorLog: slog.NewLogLogger(config.Log.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: 10 * time.Second, MaxHeaderBytes: maxHeaderBytes,
		// Longer than clients and proxies keep a connection, so that none is closed just as a request is sent on it.
		IdleTimeout: 2 * time.Minute,
		ConnState:   admitConnections(config.MaxConnections),
	}
	failed := make(chan error, 1)
	go func() {
		if config.TLS != nil {
			failed <- server.ServeTLS(listener, "", "")
		} else {
			failed <- server.Serve(listener)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	if err := server.Shutdown(draining); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	config.Log.Info("cutting the requests that are left: their cells are interrupted, and their commands go on")
	err := server.Close()
	cancelling, cancel := context.WithTimeout(context.Background(), cancelTimeout)
	defer cancel()
	handler.limits.awaitNone(cancelling)
	return err
}

// admitConnections closes a connection beyond the limit at once. One address can have half of them.
func admitConnections(limit int) func(net.Conn, http.ConnState) {
	var open atomic.Int64
	bySource := relay.Admit((limit + 1) / 2)
	return func(conn net.Conn, state http.ConnState) {
		bySource(conn, state)
		if state == http.StateNew && open.Add(1) > int64(limit) {
			conn.Close()
		} else if state == http.StateClosed {
			open.Add(-1)
		}
	}
}

// CheckCluster fails unless the API server refuses a token that was made up. Something between, such as kubectl proxy,
// could put an identity of its own in the place of each caller's.
func CheckCluster(ctx context.Context, cluster *rest.Config) error {
	config := rest.AnonymousClientConfig(cluster)
	config.BearerToken = rand.Text()
	c, err := client.New(config, "")
	if err != nil {
		return err
	}
	switch _, err = c.Caller(ctx); {
	case apierrors.IsUnauthorized(err):
		return nil
	case err != nil:
		return fmt.Errorf("asking the API server to judge a token: %w", err)
	}
	return errors.New("the cluster accepted a token that was made up, so anyone could act as you; " +
		"use a kubeconfig that reaches the API server itself, and not kubectl proxy or another proxy that signs in for you")
}
