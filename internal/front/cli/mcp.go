package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolcell/toolcell/internal/front/conversation"
	"github.com/toolcell/toolcell/internal/front/mcp"
)

// minLease leaves time to renew it, since a lifetime has whole seconds.
const minLease = 5 * time.Second

func (a *app) mcpCommand() *cobra.Command {
	options := mcp.Options{Version: a.version}
	var sessions bool
	cmd := &cobra.Command{
		Use: "mcp", Short: "Serve the namespace's Tools over MCP on stdio", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkTTL(cmd, options.TTL); err != nil {
				return err
			}
			if options.MaxAnswerBytes < 0 {
				return errors.New("--max-answer must be a number of bytes, or 0 for no cap")
			}
			if options.Lease < minLease {
				return fmt.Errorf("--session-lease must be %s or more", minLease)
			}
			options.FreshPods = !sessions
			c, err := a.connect()
			if err != nil {
				return err
			}
			// A wrong set-up fails at once, but a server that has started outlasts a restart of the API server.
			if _, err := c.Tools(cmd.Context()); err != nil {
				return err
			}
			c.RetryTimeout = 30 * time.Second
			return mcp.Serve(cmd.Context(), c, options)
		},
	}
	cmd.Flags().IntVar(&options.StderrTailBytes, "stderr-tail", 2000, "How many bytes of the end of stderr the model sees, with paths and addresses removed")
	cmd.Flags().IntVar(&options.MaxAnswerBytes, "max-answer", mcp.DefaultMaxAnswerBytes, "The most bytes of stdout, files and structured content in one answer; 0 for no cap")
	cmd.Flags().BoolVar(&sessions, "sessions", true, "Keep state between the calls of a Tool that has sessions; with false, each call gets a fresh Pod")
	cmd.Flags().DurationVar(&options.Lease, "session-lease", conversation.DefaultLease, "How long a session outlives a server that is killed, suspended or cut off")
	addTTLFlags(cmd, &options.TTL, &options.ExpireAtOnce)
	return cmd
}
