// Command egress-proxy lets sandboxes reach the hosts in their grants, and nothing else.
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
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	_ "golang.org/x/crypto/x509roots/fallback" // The image has no CA roots, and the proxy verifies the origins of routes.

	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/relay"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/proxy"
)

// spareConnections leave an execution that is at its limit room for its seal check, and to be told why it is refused.
const spareConnections = 64

var (
	keysPath      = flag.String("keys", "/keys/"+grant.KeysFile, "file of the public keys that the manager publishes")
	routeKeysPath = flag.String("route-keys", "/route-keys/"+grant.RouteKeysFile, "file of the keys for the credentials and the CA of routes")
	canaryPort    = flag.Uint("canary-port", 3129, "port of the canary; with 0 there is none, and no sandbox is sealed")
	metricsPort   = flag.Uint("metrics-port", 9090, "port of /metrics and /readyz")
	limits        proxy.Limits
	upstream      = proxy.UpstreamOptions{Username: os.Getenv(proxy.UsernameVariable), Password: os.Getenv(proxy.PasswordVariable)}
)

func main() {
	flag.IntVar(&limits.Connections, "max-connections", 4096, "open connections of all executions")
	flag.IntVar(&limits.GrantConnections, "max-connections-per-grant", 512, "open connections of one execution")
	flag.Int64Var(&limits.GrantBytes, "max-bytes-per-grant", 1<<30, "bytes that one execution may send and receive")
	flag.DurationVar(&limits.Idle, "idle-timeout", 5*time.Minute, "how long a connection may move no byte; at least 2s")
	flag.StringVar(&upstream.URL, "upstream-proxy", "",
		"http://HOST:PORT of a proxy to go through; its login comes from $"+proxy.UsernameVariable+" and $"+proxy.PasswordVariable)
	flag.StringVar(&upstream.NoProxy, "upstream-no-proxy", "", "comma-separated domains, addresses and ranges to dial directly, as the cluster's Services always are")
	flag.StringVar(&upstream.ConnectBy, "upstream-connect-by", proxy.ByAddress,
		"what the upstream proxy is asked for: the address that was checked, or the name, which it resolves again")
	flag.Parse()
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	if err := run(log); err != nil {
		log.Error("the proxy stopped", "error", err)
		os.Exit(1)
	}
}

func run(log *slog.Logger) error {
	if limits.Connections < 1 || limits.GrantConnections < 1 || limits.GrantBytes < 1 || limits.Idle < 2*time.Second {
		return errors.New("each limit must be positive, and --idle-timeout at least 2s")
	}
	through, err := proxy.NewUpstream(upstream)
	if err != nil {
		return err
	}
	keys := grant.KeyFile(*keysPath)
	handler := proxy.New(proxy.Config{
		Keys: keys, RouteKeys: grant.RouteKeyFile(*routeKeysPath), Limits: limits, CanaryPort: uint16(*canaryPort), Log: log, Metrics: prometheus.DefaultRegisterer,
		Resolve: net.DefaultResolver.LookupNetIP, Dial: (&net.Dialer{}).DialTCP, Upstream: through,
	})
	if *canaryPort != 0 {
		canary, err := net.Listen("tcp", fmt.Sprint(":", *canaryPort))
		if err != nil {
			return err
		}
		go proxy.ServeCanary(canary)
	}

	status := http.NewServeMux()
	status.Handle("/metrics", promhttp.Handler())
	status.Handle("/readyz", grant.ReadyWithKeys(keys))
	failed := make(chan error, 2)
	serve := func(port uint, handler http.Handler) *http.Server {
		server := &http.Server{Addr: fmt.Sprint(":", port), Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 10 * time.Second, MaxHeaderBytes: 128 << 10}
		// A tool can reach this port without its runner, and so without a grant to count against.
		server.ConnState = relay.Admit(limits.GrantConnections + spareConnections)
		go func() { failed <- server.ListenAndServe() }()
		return server
	}
	server := serve(wire.ProxyPort, handler)
	serve(*metricsPort, status)

	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	select {
	case err := <-failed:
		return err
	case <-stopping.Done():
	}
	// Open connections may finish, until the Pod's grace period ends.
	err = server.Shutdown(context.Background())
	handler.Drain(context.Background())
	return err
}
