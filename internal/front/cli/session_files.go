package cli

import (
	"context"
	"path"

	"github.com/spf13/cobra"

	"github.com/toolcell/toolcell/pkg/client"
)

func (a *app) uploadCommand() *cobra.Command {
	return &cobra.Command{
		Use: "upload NAME LOCAL [REMOTE]", Short: "Copy a file or a folder into a session",
		Long: "Copy a file or a folder into a session. REMOTE is relative to /work, or absolute in a scratch folder. Default: the name of LOCAL.",
		Example: `  kubectl toolcell session upload work data.csv
  kubectl toolcell session upload work ~/src/app /tmp/repo`,
		Args: cobra.RangeArgs(2, 3), ValidArgsFunction: a.completeSessionThenFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			paths := append(args[1:], baseName(args[1]))
			return a.copyFiles(cmd.Context(), args[0], (*client.Session).Upload, paths[0], paths[1])
		},
	}
}

func (a *app) downloadCommand() *cobra.Command {
	return &cobra.Command{
		Use: "download NAME REMOTE [LOCAL]", Short: "Copy a file or a folder out of a session",
		Long: "Copy a file or a folder out of a session. REMOTE is relative to /work, or absolute in a scratch folder. LOCAL defaults to the name of REMOTE.",
		Example: `  kubectl toolcell session download work report.pdf
  kubectl toolcell session download work repo/dist out`,
		Args: cobra.RangeArgs(2, 3), ValidArgsFunction: a.completeSessionThenFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			// Cleaned first, so that a/.. does not stand for the folder above the current one.
			paths := append(args[1:], path.Base(path.Clean(args[1])))
			return a.copyFiles(cmd.Context(), args[0], (*client.Session).Download, paths[0], paths[1])
		},
	}
}

func (a *app) copyFiles(ctx context.Context, name string, move func(*client.Session, context.Context, string, string) error, from, to string) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	session, err := c.Session(ctx, name)
	if err != nil {
		return err
	}
	ctx, erase := a.withProgressBar(ctx)
	defer erase()
	return move(session, ctx, from, to)
}

func (a *app) completeSessionThenFiles(cmd *cobra.Command, args []string, partial string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return a.completeSessions(cmd, args, partial)
}
