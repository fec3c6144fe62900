package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// A completion has nowhere to show an error, so a cluster that cannot be read offers no names.

func (a *app) completeTools(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.toolNames(cmd, args, prefix, false), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeToolsWithSessions(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.toolNames(cmd, args, prefix, true), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) toolNames(cmd *cobra.Command, args []string, prefix string, onlyWithSessions bool) (names []cobra.Completion) {
	if c, err := a.connect(); err == nil && len(args) == 0 {
		tools, _ := c.Tools(cmd.Context())
		for _, tool := range tools {
			if strings.HasPrefix(tool.Name, prefix) && (!onlyWithSessions || tool.Spec.Sessions != nil) {
				names = append(names, cobra.CompletionWithDesc(tool.Name, summary(tool)))
			}
		}
	}
	return names
}

func (a *app) completeExecutions(cmd *cobra.Command, args []string, prefix string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if c, err := a.connect(); err == nil && takesAnother(cmd, args) {
		executions, _ := c.Executions(cmd.Context())
		for _, e := range executions {
			if strings.HasPrefix(e.Name, prefix) && !slices.Contains(args, e.Name) {
				names = append(names, cobra.CompletionWithDesc(e.Name, oneLine(string(e.Status.Reason))))
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeSessions offers those that have not ended.
func (a *app) completeSessions(cmd *cobra.Command, args []string, prefix string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if c, err := a.connect(); err == nil && takesAnother(cmd, args) {
		sessions, _ := c.Sessions(cmd.Context())
		for _, s := range sessions {
			if strings.HasPrefix(s.Name, prefix) && !s.Status.Finished() && !slices.Contains(args, s.Name) {
				names = append(names, cobra.CompletionWithDesc(s.Name, s.Spec.ToolRef.Name))
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeSessionFlag(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.completeSessions(cmd, nil, prefix)
}

func takesAnother(cmd *cobra.Command, args []string) bool {
	return cmd.ValidateArgs(append(slices.Clone(args), "")) == nil
}
