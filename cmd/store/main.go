// Command store keeps the large files of executions, on a volume or in a bucket, for whoever has a signed URL.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	_ "golang.org/x/crypto/x509roots/fallback" // The image has no CA roots, and a bucket speaks TLS.
	"golang.org/x/net/netutil"

	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/relay"
	"github.com/toolcell/toolcell/internal/store"
)

const (
	// memoryLimit has the garbage collector keep within the Pod's limit when many uploads to a bucket come and go.
	memoryLimit = 384 << 20
	// shutdownTimeout ends before the Pod's grace period does.
	shutdownTimeout = 20 * time.Second
)

func main() {
	var o options
	o.define(flag.CommandLine)
	flag.Parse()
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit)
	}
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	slog.SetDefault(log)
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	err := run(stopping, o, log)
	stop()
	if err != nil {
		log.Error("the store stopped", "error", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, log *slog.Logger) error {
	if err := o.complete(); err != nil {
		return err
	}
	storage, err := o.openStorage(ctx)
	if err != nil {
		return err
	}
	keys := grant.KeyFile(o.keys)
	handler, err := store.New(ctx, store.Config{Storage: storage, Keys: keys, Limits: o.limits, Log: log, Metrics: prometheus.DefaultRegisterer})
	if err != nil {
		return err
	}
	go handler.Tend(ctx)

	status := http.NewServeMux()
	status.Handle("/metrics", promhttp.Handler())
	status.Handle("/readyz", grant.ReadyWithKeys(keys))
	failed := make(chan error, 2)
	server := serve(o.address, handler, o.connections, failed)
	serve(o.metricsAddress, status, o.connections, failed)

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	finishing, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	if err := server.Shutdown(finishing); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	log.Info("cutting the transfers that are left, which their clients can repeat")
	return server.Close()
}

func serve(address string, handler http.Handler, connections int, failed chan<- error) *http.Server {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, MaxHeaderBytes: 16 << 10,
		// Longer than Go's clients keep a connection, so that none is closed just as a PUT is sent on it.
		IdleTimeout: 2 * time.Minute,
		// Any Pod can connect, and none may take every connection.
		ConnState: relay.Admit(connections / 2),
	}
	go func() {
		listener, err := net.Listen("tcp", address)
		if err == nil {
			err = server.Serve(netutil.LimitListener(listener, connections))
		}
		failed <- fmt.Errorf("serving %s: %w", address, err)
	}()
	return server
}
