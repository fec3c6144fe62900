package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

func (a *app) toolsCommand() *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use: "tools", Short: "List the namespace's Tools that you may use", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := a.connect()
			if err != nil {
				return err
			}
			tools, err := c.Tools(cmd.Context())
			switch {
			case err != nil:
				return err
			case output != "":
				return output.print(a.out, "ToolList", &v1alpha1.ToolList{Items: tools})
			case len(tools) == 0:
				a.say("there are no Tools in namespace %s, or none that you may use", c.Namespace())
				return nil
			}
			table := tabwriter.NewWriter(a.out, 0, 0, 3, ' ', 0)
			fmt.Fprintln(table, "NAME\tTYPE\tREADY\tWARM\tSESSIONS\tDESCRIPTION")
			for _, tool := range tools {
				ready := "Unknown"
				if condition := meta.FindStatusCondition(tool.Status.Conditions, v1alpha1.ConditionReady); condition != nil {
					ready = string(condition.Status)
				}
				fmt.Fprintf(table, "%s\t%s\t%s\t%d/%d\t%t\t%s\n", tool.Name, tool.Spec.Type, ready, tool.Status.WarmReady, tool.Spec.Warm, tool.Spec.Sessions != nil, summary(tool))
			}
			return table.Flush()
		},
	}
	output.addFlag(cmd)
	return cmd
}

// summary is the first sentence of a Tool's description.
func summary(tool v1alpha1.Tool) string {
	first, _, _ := strings.Cut(oneLine(tool.Spec.Description), ". ")
	return fmt.Sprintf("%.100s", strings.TrimSuffix(first, "."))
}
