package cli

import (
	"github.com/spf13/cobra"

	"github.com/toolcell/toolcell/pkg/client"
)

func (a *app) logsCommand() *cobra.Command {
	var follow, skipAhead bool
	cmd := &cobra.Command{
		Use: "logs [-f] NAME", Short: "Print an execution's stdout and stderr",
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeExecutions,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := a.connect()
			if err != nil {
				return err
			}
			var result *client.Result
			if follow {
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
	return cmd
}
