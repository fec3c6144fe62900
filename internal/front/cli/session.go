package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

func (a *app) sessionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "session", Aliases: []string{"sessions"}, Short: "Manage sessions, which keep state between calls, and copy files to and from them",
		Example: `  kubectl toolcell session open notebook --name chat
  kubectl toolcell run --session chat -c 'x = 6'
  kubectl toolcell run --session chat -c 'x * 7'
  kubectl toolcell session close chat`,
		// Without these, cobra would answer a mistyped command with the help and exit code 0.
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.openSessionCommand(), a.listSessionsCommand(), a.uploadCommand(), a.downloadCommand(), a.extendSessionCommand(), a.closeSessionCommand())
	return cmd
}

func (a *app) openSessionCommand() *cobra.Command {
	var options client.SessionOptions
	var output format
	var env []string
	var managerTimeout time.Duration
	cmd := &cobra.Command{
		Use: "open TOOL", Short: "Open a session, wait until it is ready, and print its name",
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeToolsWithSessions,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if options.Env, err = parseEnv(env); err != nil {
				return err
			}
			if err := errors.Join(checkTTL(cmd, options.TTL), checkPositive(cmd, "idle", "lifetime", "manager-timeout")); err != nil {
				return err
			}
			c, err := a.connect()
			if err != nil {
				return err
			}
			c.ManagerTimeout = managerTimeout
			waiting := progress{app: a}
			options.Tool = args[0]
			options.Waiting = func(s *v1alpha1.ToolSession) { waiting.tell(s.Name, outcome(s.Status.Reason, s.Status.Message)) }
			session, err := c.OpenSession(cmd.Context(), options)
			if ended, ok := errors.AsType[*client.SessionEndedError](err); ok {
				return fmt.Errorf("session %s did not start: %s", ended.Name, outcome(ended.Reason, ended.Message))
			} else if apierrors.IsAlreadyExists(err) {
				return fmt.Errorf("%w; an ended session keeps its name too, so choose another, or remove it with kubectl delete toolsession %s", err, options.Name)
			} else if err != nil {
				return err
			}
			// Nobody could use a session whose name was not delivered.
			if err := a.printSession(cmd, session, output); err != nil {
				return errors.Join(err, session.Close(cmd.Context()))
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Name, "name", "", "The session's name")
	flags.Var((*keepFlag)(&options.Keep), "keep", "What stays after each call: Everything (the default) or Nothing")
	flags.StringArrayVarP(&env, "env", "e", nil, "A variable for every call, as NAME=VALUE")
	flags.DurationVar(&options.Idle, "idle", 0, "End the session once no call has run for so long (default 5m)")
	flags.DurationVar(&options.Lifetime, "lifetime", 0, "End the session so long after it starts (default 1h, or the most that is allowed)")
	flags.DurationVar(&options.StartTimeout, "start-timeout", 0, "How long its Pod may take to start")
	flags.DurationVar(&options.QueueTimeout, "queue-timeout", 0, "How long the session may wait in the queue")
	addManagerTimeoutFlag(cmd, &managerTimeout)
	addTTLFlags(cmd, &options.TTL, &options.ExpireAtOnce)
	output.addFlag(cmd)
	keeps := []string{string(v1alpha1.KeepEverything), string(v1alpha1.KeepNothing)}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("keep", cobra.FixedCompletions(keeps, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (a *app) printSession(cmd *cobra.Command, session *client.Session, output format) error {
	if output == "" {
		_, err := fmt.Fprintln(a.out, session.Name())
		return err
	}
	object, err := session.Get(cmd.Context())
	if err != nil {
		return err
	}
	return output.print(a.out, "ToolSession", object)
}

// keepFlag is the value of --keep, in either case.
type keepFlag v1alpha1.Keep

func (k *keepFlag) String() string { return string(*k) }
func (k *keepFlag) Type() string   { return "string" }

func (k *keepFlag) Set(value string) error {
	for _, keep := range []v1alpha1.Keep{v1alpha1.KeepEverything, v1alpha1.KeepNothing} {
		if strings.EqualFold(value, string(keep)) {
			*k = keepFlag(keep)
			return nil
		}
	}
	return errors.New("use Everything or Nothing")
}

func (a *app) extendSessionCommand() *cobra.Command {
	var lifetime time.Duration
	cmd := &cobra.Command{
		Use: "extend NAME --lifetime DURATION", Short: "Change a session's lifetime, within what its Tool and the policies allow",
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeSessions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkPositive(cmd, "lifetime"); err != nil {
				return err
			}
			c, err := a.connect()
			if err != nil {
				return err
			}
			session, err := c.Session(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if err := session.SetLifetime(cmd.Context(), lifetime); err != nil {
				return err
			}
			_, err = fmt.Fprintf(a.out, "%s asks for a lifetime of %s; kubectl toolcell session list shows when it expires\n", args[0], lifetime)
			return err
		},
	}
	cmd.Flags().DurationVar(&lifetime, "lifetime", 0, "The whole lifetime, counted from the session's start")
	cobra.CheckErr(cmd.MarkFlagRequired("lifetime"))
	return cmd
}

func (a *app) closeSessionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "close NAME...", Short: "End sessions, and the calls that run in them",
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completeSessions,
		RunE: func(cmd *cobra.Command, names []string) error {
			c, err := a.connect()
			if err != nil {
				return err
			}
			var failures error
			for _, name := range names {
				session, err := c.Session(cmd.Context(), name)
				if ended, ok := errors.AsType[*client.SessionEndedError](err); ok {
					fmt.Fprintf(a.out, "%s has already ended: %s\n", name, oneLine(string(ended.Reason)))
					continue
				}
				if err == nil {
					err = session.Close(cmd.Context())
				}
				if err == nil {
					fmt.Fprintln(a.out, name, "closed")
				}
				failures = errors.Join(failures, err)
			}
			return failures
		},
	}
}
