package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
)

const (
	// exitFailure is the plugin's own, as it is for docker run, env and timeout.
	exitFailure     = 125
	exitInterrupted = 130
)

// exitCode ends the plugin with a code, once all has been said.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Environment is what the plugin has of its process.
type Environment struct {
	Version                      string
	In                           io.Reader
	Out, Err                     io.Writer
	OutIsTerminal, ErrIsTerminal bool
}

// app is what the commands share.
type app struct {
	version     string
	in          io.Reader
	out, errOut *output
	kube        *genericclioptions.ConfigFlags
}

// Main runs the plugin and returns its exit code. The end of ctx is a Ctrl-C, or a signal like it.
func Main(ctx context.Context, args []string, env Environment) int {
	a := &app{
		version: env.Version, in: env.In, kube: genericclioptions.NewConfigFlags(true),
		out: &output{to: env.Out, terminal: env.OutIsTerminal}, errOut: &output{to: env.Err, terminal: env.ErrIsTerminal},
	}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...))
	err := root.ExecuteContext(ctx)
	var code exitCode
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case ctx.Err() != nil:
		a.say("%v", err)
		return exitInterrupted
	}
	a.say("%v", explain(err))
	return exitFailure
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "kubectl-toolcell", Short: "Run tool calls in sandboxes", Version: a.version,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl toolcell"},
		SilenceErrors: true, SilenceUsage: true, DisableSuggestions: true,
	}
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.errOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	a.kube.CacheDir = nil // Nothing is cached.
	a.kube.AddFlags(root.PersistentFlags())
	root.AddCommand(a.runCommand(), a.logsCommand(), a.cancelCommand(), a.describeCommand(), a.sessionCommand(), a.toolsCommand(), a.mcpCommand(),
		a.serveCommand(), a.keyCommand(), a.verifyCommand())
	return root
}

// say writes one line of the plugin's own to stderr.
func (a *app) say(format string, args ...any) {
	a.endLines()
	fmt.Fprintln(a.errOut, "toolcell: "+oneLine(fmt.Sprintf(format, args...)))
}

// endLines keeps the plugin's words off a line that the tool left open. Piped stdout is never added to.
func (a *app) endLines() {
	if a.out.terminal && a.errOut.terminal {
		a.out.endLine()
	}
	a.errOut.endLine()
}
