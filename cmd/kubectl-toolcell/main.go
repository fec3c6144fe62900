// Command kubectl-toolcell is the kubectl plugin: it runs tool calls, and serves Tools over MCP.
package main

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // the providers that a kubeconfig may name
	"k8s.io/klog/v2"

	"github.com/toolcell/toolcell/internal/front/cli"
)

// version is set by the linker in a release.
var version = "dev"

func main() {
	// client-go's log would mix with the tool's stderr.
	klog.SetLogger(logr.Discard())
	// A closed pipe has to be an error, so that the call is cancelled before the plugin ends.
	signal.Ignore(syscall.SIGPIPE)
	ctx := context.Background()
	// Asking for SIGHUP would undo nohup. It stays caught to the end, since a terminal that closes can send it twice.
	if !signal.Ignored(syscall.SIGHUP) {
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	// A second Ctrl-C ends the plugin at once.
	context.AfterFunc(ctx, stop)

	args := os.Args[1:]
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	os.Exit(cli.Main(ctx, args, cli.Environment{
		Version: version, In: os.Stdin, Out: os.Stdout, Err: os.Stderr,
		OutIsTerminal: term.IsTerminal(int(os.Stdout.Fd())), ErrIsTerminal: term.IsTerminal(int(os.Stderr.Fd())),
	}))
}
