package cli

import (
	"cmp"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

func (a *app) listSessionsCommand() *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use: "list", Short: "List the namespace's sessions", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := a.connect()
			if err != nil {
				return err
			}
			sessions, err := c.Sessions(cmd.Context())
			switch {
			case err != nil:
				return err
			case output != "":
				return output.print(a.out, "ToolSessionList", &v1alpha1.ToolSessionList{Items: sessions})
			case len(sessions) == 0:
				a.say("there are no sessions in namespace %s", c.Namespace())
				return nil
			}
			table := tabwriter.NewWriter(a.out, 0, 0, 3, ' ', 0)
			fmt.Fprintln(table, "NAME\tTOOL\tKEEP\tPHASE\tREASON\tCALLS\tAGE\tEXPIRES IN")
			for _, s := range sessions {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%d\t%s\t%s\n", s.Name, s.Spec.ToolRef.Name, cmp.Or(s.Spec.Keep, v1alpha1.KeepEverything),
					cmp.Or(s.Status.Phase, v1alpha1.SessionPending), cmp.Or(oneLine(string(s.Status.Reason)), "-"), s.Status.Calls,
					duration.HumanDuration(max(time.Since(s.CreationTimestamp.Time), 0)), timeLeft(&s.Status))
			}
			return table.Flush()
		},
	}
	output.addFlag(cmd)
	return cmd
}

func timeLeft(s *v1alpha1.ToolSessionStatus) string {
	if s.Finished() || s.ExpiryTime == nil {
		return "-"
	}
	return duration.HumanDuration(max(time.Until(s.ExpiryTime.Time), 0))
}
