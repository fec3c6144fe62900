package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// A completion has nowhere to show an error, so a cluster that cannot be read offers no names.

func (a *app) completeTools(cmd *cobra.Command, args []string, prefix string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if c, err := a.connect(); err == nil && len(args) == 0 {
		tools, _ := c.Tools(cmd.Context())
		for _, tool := range tools {
			if strings.HasPrefix(tool.Name, prefix) {
				names = append(names, cobra.CompletionWithDesc(tool.Name, summary(tool)))
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeExecutions(cmd *cobra.Command, args []string, prefix string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if c, err := a.connect(); err == nil && cmd.ValidateArgs(append(slices.Clone(args), prefix)) == nil {
		executions, _ := c.Executions(cmd.Context())
		for _, e := range executions {
			if strings.HasPrefix(e.Name, prefix) && !slices.Contains(args, e.Name) {
				names = append(names, cobra.CompletionWithDesc(e.Name, oneLine(string(e.Status.Reason))))
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
