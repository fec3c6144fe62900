package cli

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/toolcell/toolcell/internal/front/gateway"
)

type serveOptions struct {
	listen  string
	files   gateway.KeyFiles
	handler gateway.Options
}

func (a *app) serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve MCP and E2B's API over HTTP, to callers that bring a key", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), o) },
	}
	cmd.Flags().StringVar(&o.listen, "listen", "127.0.0.1:8080", "The `address` to listen on; port 0 takes a free one")
	shared := flag.NewFlagSet(cmd.Use, flag.ContinueOnError)
	o.files.Define(shared)
	o.handler.Define(shared)
	cmd.Flags().AddGoFlagSet(shared)
	return cmd
}

func (a *app) serve(ctx context.Context, o serveOptions) error {
	if err := o.handler.Check(); err != nil {
		return err
	}
	cluster, err := a.kube.ToRESTConfig()
	if err != nil {
		return err
	}
	config := gateway.Config{Options: o.handler, Cluster: cluster, Version: a.version, Log: slog.New(slog.NewTextHandler(a.errOut, nil))}
	if err := o.files.Load(&config); err != nil {
		return err
	}
	checking, cancel := context.WithTimeout(ctx, 2*connectTimeout)
	defer cancel()
	if err := gateway.CheckCluster(checking, cluster); err != nil {
		return err
	}
	// To net.Listen, an empty address is every interface.
	if _, _, err := net.SplitHostPort(o.listen); err != nil {
		return fmt.Errorf("--listen must be HOST:PORT, such as 127.0.0.1:8080: %w", err)
	}
	listener, err := net.Listen("tcp", o.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	a.announce(listener.Addr().(*net.TCPAddr), config.TLS != nil)
	return gateway.Serve(ctx, listener, config)
}

// announce says where the gateway is, and how to point a client at it.
func (a *app) announce(address *net.TCPAddr, hasTLS bool) {
	scheme, host := "http", address.IP.String()
	if hasTLS {
		scheme = "https"
	} else if !address.IP.IsLoopback() {
		a.say("warning: other machines can reach %s, and their keys would cross the network unencrypted; give --tls-cert and --tls-key", address)
	}
	if address.IP.IsUnspecified() {
		host = "localhost"
	}
	url := scheme + "://" + net.JoinHostPort(host, strconv.Itoa(address.Port))
	a.say("listening on %s, with MCP at %s/mcp; for E2B's SDKs, set these:", address, url)
	fmt.Fprintf(a.out, "export E2B_API_URL=%s\nexport E2B_SANDBOX_URL=%[1]s\nexport E2B_API_KEY=$(kubectl toolcell key SERVICEACCOUNT)\n", url)
}
