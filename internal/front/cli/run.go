package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// cancelTimeout bounds the wait for the last output of a cancelled call.
const cancelTimeout = 10 * time.Second

type runFlags struct {
	callFlags
	format            format
	saveTo            string
	detach, skipAhead bool
	managerTimeout    time.Duration
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run (TOOL [-c CODE | -f SCRIPT | --input JSON] [-- ARGS...] | --session NAME [-c CODE | -f SCRIPT | --command -- COMMAND...] | --image IMAGE -- COMMAND...)",
		Short: "Run a call, print its output, and exit with its code",
		Example: `  kubectl toolcell run python -c 'print(6*7)'
  kubectl toolcell run python -f plot.py --file data.csv --save out
  kubectl toolcell run --session work --workdir repo --command -- make test
  kubectl toolcell run --image busybox --memory 64Mi -- uname -a`,
		ValidArgsFunction: a.completeTools, DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkPositive(cmd, "manager-timeout"); err != nil {
				return err
			}
			call, err := f.build(cmd, args)
			if err != nil {
				return err
			}
			return a.run(cmd.Context(), call, &f)
		},
	}
	f.register(cmd)
	f.format.addFlag(cmd)
	cmd.Flags().StringVar(&f.saveTo, "save", "", "Save the output files and displays in this folder")
	cmd.Flags().BoolVarP(&f.detach, "detach", "d", false, "Print the execution's name, and do not wait")
	addManagerTimeoutFlag(cmd, &f.managerTimeout)
	addSkipAheadFlag(cmd, &f.skipAhead)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("session", a.completeSessionFlag))
	cmd.MarkFlagsMutuallyExclusive("detach", "save")
	cobra.CheckErr(cmd.MarkFlagDirname("save"))
	return cmd
}

func (a *app) run(ctx context.Context, call client.Call, f *runFlags) (err error) {
	c, err := a.connect()
	if err != nil {
		return err
	}
	c.ManagerTimeout = f.managerTimeout
	// Made first, so that a call does not run whose files have nowhere to go.
	if f.saveTo != "" {
		if err := makeFolder(f.saveTo); err != nil {
			return err
		}
	}
	// Stored files go with their execution, so the plugin deletes it itself once it has them.
	deleteWhenSaved := call.ExpireAtOnce && f.saveTo != ""
	call.ExpireAtOnce = call.ExpireAtOnce && !deleteWhenSaved
	drawing, erase := a.withProgressBar(ctx)
	started, err := start(drawing, c, f.session, call)
	erase()
	if err != nil {
		return err
	}
	if f.detach && f.format != "" {
		return f.format.printExecution(a.out, started)
	} else if f.detach {
		_, err := fmt.Fprintln(a.out, started.Name)
		return err
	}

	view := a.newLive(f.skipAhead)
	view.progressOnly, view.deletedAfterwards = f.format != "", deleteWhenSaved
	result, err := view.followWhileRead(ctx, c, started.Name)
	if err != nil {
		if result, err = abandon(ctx, c, view, started.Name, err); err != nil {
			return err
		}
	}
	if f.format != "" {
		if err := f.format.printExecution(a.out, result); err != nil {
			return err
		}
	}
	code := a.conclude(result)
	saved := f.saveTo == "" || a.saveFiles(ctx, f.saveTo, result)
	if deleteWhenSaved {
		saved = a.deleteUnlessNeeded(ctx, c, result, saved) && saved
	}
	if !saved {
		code = exitFailure
	}
	if f.saveTo == "" && a.errOut.terminal && f.format == "" {
		a.mentionFiles(result)
	}
	if ctx.Err() != nil {
		code = exitInterrupted
	}
	return code
}

// deleteUnlessNeeded keeps an execution whose stored files may not all be saved. It says whether it deleted it.
func (a *app) deleteUnlessNeeded(ctx context.Context, c *client.Client, r *client.Result, saved bool) bool {
	if !saved && r.HasStoredOutput() {
		a.say("%s is kept for the default TTL; try again with kubectl toolcell describe %[1]s --save FOLDER", r.Name)
		return false
	}
	cleanup, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer stop()
	err := c.Delete(cleanup, r.Name)
	if err != nil {
		a.say("%s is not deleted, and stays for the default TTL: %v", r.Name, err)
	}
	return err == nil
}

// start creates the execution, in the session if one is named.
func start(ctx context.Context, c *client.Client, sessionName string, call client.Call) (*client.Result, error) {
	if sessionName == "" {
		return c.Start(ctx, call)
	}
	session, err := c.Session(ctx, sessionName)
	if errors.As(err, new(*client.SessionEndedError)) {
		return nil, fmt.Errorf("%w; the call did not run", err)
	} else if err != nil {
		return nil, err
	}
	return session.Start(ctx, call)
}

// abandon cancels a call that cannot be followed to its end. It returns what the call came to after a Ctrl-C,
// and for a call that ended by itself just as its reader left, as with | head -1 after its only line.
func abandon(ctx context.Context, c *client.Client, view *live, name string, why error) (*client.Result, error) {
	if errors.Is(why, client.ErrDeleted) {
		return nil, why
	}
	cleanup, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer stop()
	if err := c.Cancel(cleanup, name); err != nil {
		return nil, fmt.Errorf("%w; %s could not be cancelled, and may still run: %w", why, name, err)
	}
	if ctx.Err() == nil && !errors.Is(why, errReaderGone) {
		return nil, why
	}
	result, err := view.follow(cleanup, c, name)
	if ctx.Err() == nil && (err != nil || result.Status.Reason == v1alpha1.ReasonCancelled) {
		return nil, fmt.Errorf("%w; %s is cancelled", why, name)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is cancelled, but its end was not seen: %w", name, err)
	}
	return result, nil
}

// conclude says what the tool's own output and exit code do not, and returns the code to exit with.
func (a *app) conclude(r *client.Result) exitCode {
	s := &r.Status
	for _, stream := range []*output{a.out, a.errOut} {
		if stream.terminal {
			stream.endLine()
		}
	}
	// What follows the exit code in a message is an explanation, such as of a guard that the tool ran into.
	explained := strings.Contains(strings.TrimSuffix(s.Message, "; see stderr"), "; ")
	troubled := explained || (!r.Succeeded() && s.Reason != v1alpha1.ReasonNonZeroExit)
	for _, e := range s.Egress {
		troubled = troubled || e.Decision != v1alpha1.DecisionAllowed || e.Cut > 0
	}
	if troubled || s.KernelRestarted || s.SessionEnded {
		a.say("%s", outcome(s.Reason, s.Message))
	}
	a.reportLostState(r)
	switch {
	case r.Succeeded():
		return 0
	case r.SafeToRetry() || s.ExitCode == nil || *s.ExitCode < 1 || *s.ExitCode > 255:
		return exitFailure
	}
	return exitCode(*s.ExitCode)
}
