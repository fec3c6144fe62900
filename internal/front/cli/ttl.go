package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
)

// addTTLFlags gives a command that makes calls the flags for how long their results are kept.
func addTTLFlags(cmd *cobra.Command, ttl *time.Duration, expireAtOnce *bool) {
	cmd.Flags().DurationVar(ttl, "ttl", 0, "How long the result is kept; -1s keeps it for good")
	cmd.Flags().BoolVar(expireAtOnce, "expire-at-once", false, "Have the result deleted about a second after the call ends")
	cmd.MarkFlagsMutuallyExclusive("ttl", "expire-at-once")
}

// checkTTL refuses a zero, which could mean the default as well as no time at all.
func checkTTL(cmd *cobra.Command, ttl time.Duration) error {
	if cmd.Flags().Changed("ttl") && ttl == 0 {
		return errors.New("--ttl 0 is ambiguous; give 1s or more, -1s to keep the result, or --expire-at-once")
	}
	return nil
}
