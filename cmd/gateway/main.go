// Command gateway serves MCP and E2B's API over HTTP. It has no credentials of its own, and acts with its callers' tokens.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/toolcell/toolcell/internal/front/gateway"
)

const (
	// memoryLimit has the garbage collector keep within the Pod's limit.
	memoryLimit = 384 << 20
	// clusterCheckTimeout bounds one attempt to reach the API server.
	clusterCheckTimeout = 5 * time.Second
)

// version is set in a release's image.
var version = cmp.Or(os.Getenv("TOOLCELL_VERSION"), "dev")

func main() {
	var o options
	o.define(flag.CommandLine)
	flag.Parse()
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit)
	}
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	slog.SetDefault(log)
	klog.SetSlogLogger(log)
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	err := run(stopping, o, log)
	stop()
	if err != nil {
		log.Error("the gateway stopped", "error", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, log *slog.Logger) error {
	cluster, err := o.cluster()
	if err != nil {
		return err
	}
	config := gateway.Config{Options: o.handler, Cluster: cluster, Version: version, Log: log, Metrics: prometheus.DefaultRegisterer}
	if err := o.files.Load(&config); err != nil {
		return err
	}
	var serving atomic.Bool
	status := statusServer(o.metricsAddress, &serving, config.Key)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := status.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		defer status.Close()
		if !awaitCluster(ctx, config) {
			return nil
		}
		listener, err := net.Listen("tcp", o.address)
		if err != nil {
			return err
		}
		serving.Store(true)
		log.Info("serving", "address", listener.Addr().String(), "tls", config.TLS != nil)
		return gateway.Serve(ctx, listener, config)
	})
	return group.Wait()
}

// awaitCluster keeps a replica that cannot use the API server from replacing one that can. It is false if ctx ends first.
func awaitCluster(ctx context.Context, config gateway.Config) bool {
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, clusterCheckTimeout)
		defer cancel()
		err := gateway.CheckCluster(ctx, config.Cluster)
		if err != nil {
			config.Log.Error("not serving yet", "error", err)
		}
		return err == nil, nil
	}) == nil
}

func statusServer(address string, serving *atomic.Bool, key func() ([]byte, error)) *http.Server {
	status := http.NewServeMux()
	status.Handle("/metrics", promhttp.Handler())
	status.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if _, err := key(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else if !serving.Load() {
			http.Error(w, "the API server has not been seen to refuse a made-up token", http.StatusServiceUnavailable)
		}
	})
	return &http.Server{Addr: address, Handler: status, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10}
}
