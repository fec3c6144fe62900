package cli

import "github.com/spf13/cobra"

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use: "logs [-f] NAME", Short: "Print an execution's stdout and stderr",
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeExecutions,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := a.connect()
			if err != nil {
				return err
			}
			if follow {
				_, err := a.newLive().follow(cmd.Context(), c, args[0])
				return err
			}
			result, err := c.Get(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.newLive().show(result)
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "Go on until the execution has finished")
	return cmd
}
