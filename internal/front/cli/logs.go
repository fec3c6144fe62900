package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/toolcell/toolcell/pkg/client"
)

func (a *app) logsCommand() *cobra.Command {
	var follow, skipAhead, whole bool
	cmd := &cobra.Command{
		Use: "logs [-f | --whole] NAME", Short: "Print an execution's stdout and stderr",
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeExecutions,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := a.connect()
			if err != nil {
				return err
			}
			var result *client.Result
			if whole {
				result, err = a.printWhole(cmd.Context(), c, args[0])
			} else if follow {
				result, err = a.newLive(skipAhead).followWhileRead(cmd.Context(), c, args[0])
			} else if result, err = c.Get(cmd.Context(), args[0]); err == nil {
				// No later state will fill a gap.
				err = a.newLive(true).show(result)
			}
			if err == nil && result.SafeToRetry() {
				a.say("the tool never ran: %s", outcome(result.Status.Reason, result.Status.Message))
			}
			if err == nil {
				a.reportLostState(result)
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "Go on until the execution has finished")
	addSkipAheadFlag(cmd, &skipAhead)
	cmd.Flags().BoolVar(&whole, "whole", false, "Wait for the finish, and print both streams uncut, from the store if need be")
	cmd.MarkFlagsMutuallyExclusive("whole", "follow")
	cmd.MarkFlagsMutuallyExclusive("whole", "skip-ahead")
	return cmd
}

// printWhole prints the one stream even if the other cannot be had.
func (a *app) printWhole(ctx context.Context, c *client.Client, name string) (*client.Result, error) {
	result, err := c.Wait(ctx, name)
	if err != nil {
		return nil, err
	}
	return result, errors.Join(a.printStream(ctx, result, client.Stdout, a.out), a.printStream(ctx, result, client.Stderr, a.errOut))
}

func (a *app) printStream(ctx context.Context, r *client.Result, name client.Stream, to *output) error {
	// On a terminal, a bar would be drawn into the output.
	if !to.terminal {
		var erase func()
		ctx, erase = a.withProgressBar(ctx)
		defer erase()
	}
	content, err := r.OpenStream(ctx, name)
	if err != nil {
		return err
	}
	defer content.Close()
	if _, err := io.Copy(to, content); err != nil {
		return fmt.Errorf("%s is not printed whole: %w", name, err)
	}
	return nil
}
