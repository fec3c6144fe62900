package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

func (a *app) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use: "cancel NAME...", Short: "Stop executions, and keep their output so far",
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completeExecutions,
		RunE: func(cmd *cobra.Command, names []string) error {
			c, err := a.connect()
			if err != nil {
				return err
			}
			var failures error
			for _, name := range names {
				result, err := c.Get(cmd.Context(), name)
				if err == nil && result.Status.Finished() {
					fmt.Fprintln(a.out, name, "has already finished")
				} else if err == nil {
					if err = c.Cancel(cmd.Context(), name); err == nil {
						fmt.Fprintln(a.out, name, "cancelled")
					}
				}
				failures = errors.Join(failures, err)
			}
			return failures
		},
	}
}
