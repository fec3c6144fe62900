package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// addTTLFlags gives a command the flags for how long what it makes is kept once it has ended.
func addTTLFlags(cmd *cobra.Command, ttl *time.Duration, expireAtOnce *bool) {
	cmd.Flags().DurationVar(ttl, "ttl", 0, "How long the record is kept after the end; -1s keeps it for good")
	cmd.Flags().BoolVar(expireAtOnce, "expire-at-once", false, "Have the record deleted about a second after the end")
	cmd.MarkFlagsMutuallyExclusive("ttl", "expire-at-once")
}

// checkTTL refuses a zero, which could mean the default as well as no time at all.
func checkTTL(cmd *cobra.Command, ttl time.Duration) error {
	if cmd.Flags().Changed("ttl") && ttl == 0 {
		return errors.New("--ttl 0 is ambiguous; give 1s or more, -1s to keep the result, or --expire-at-once")
	}
	return nil
}

func addManagerTimeoutFlag(cmd *cobra.Command, timeout *time.Duration) {
	cmd.Flags().DurationVar(timeout, "manager-timeout", 20*time.Second, "How long to wait for a manager to take it up")
}

// checkPositive refuses a duration of zero or less in any of these flags that was given.
func checkPositive(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		value, err := cmd.Flags().GetDuration(name)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed(name) && value <= 0 {
			return fmt.Errorf("--%s must be above zero", name)
		}
	}
	return nil
}

// parseEnv reads the values of --env.
func parseEnv(pairs []string) (map[string]string, error) {
	env := map[string]string{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("--env %s has no value; write NAME=VALUE", pair)
		}
		env[name] = value
	}
	return env, nil
}
