package cli

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/cert"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/verify"
)

// exitUnverified is for everything short of a pass, so that a gate has one code to know.
const exitUnverified = exitCode(1)

type verifyOptions struct {
	image, junit, systemNamespace string
	gateway, gatewayCA            string
	startTimeout                  time.Duration
	sessions, files               bool
}

func (a *app) verifyCommand() *cobra.Command {
	var o verifyOptions
	cmd := &cobra.Command{
		Use: "verify [TOOL]", Short: "Check that this cluster isolates a Tool, or every Tool of the namespace", Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeTools,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && o.image != "" {
				return errors.New("give a TOOL or --image, but not both")
			}
			if cmd.Flags().Changed("image") && o.image == "" {
				return errors.New("--image is empty")
			}
			if o.startTimeout <= 0 {
				return errors.New("--start-timeout must be above zero")
			}
			gateway, err := gatewayToVerify(cmd, o)
			if err != nil {
				return err
			}
			err = a.verify(cmd.Context(), args, gateway, o)
			if err == nil || cmd.Context().Err() != nil {
				return err
			}
			a.say("%v", explain(err))
			return exitUnverified
		},
	}
	cmd.Flags().StringVar(&o.image, "image", "", "check this image, with the default limits and no network")
	cmd.Flags().StringVar(&o.junit, "junit", "", "write the results to this `file` as JUnit XML")
	cmd.Flags().DurationVar(&o.startTimeout, "start-timeout", 2*time.Minute, "how long a probe may queue, and then how long it may take to start")
	cmd.Flags().BoolVar(&o.sessions, "sessions", true, "also check the sessions of a Tool that has them")
	cmd.Flags().BoolVar(&o.files, "files", true, "also check the store of large files, if one is installed")
	cmd.Flags().StringVar(&o.systemNamespace, "system-namespace", "toolcell-system", "where to look up the runner's image, if there is no other to check")
	cmd.Flags().StringVar(&o.gateway, "gateway", "", "also check that the gateway at this `URL` refuses callers without a valid token")
	cmd.Flags().StringVar(&o.gatewayCA, "gateway-ca", "", "PEM `file` of the gateway's CA, if the system does not trust it")
	return cmd
}

// gatewayToVerify is nil without --gateway.
func gatewayToVerify(cmd *cobra.Command, o verifyOptions) (_ *verify.Gateway, err error) {
	if !cmd.Flags().Changed("gateway") && o.gatewayCA == "" {
		return nil, nil
	}
	var roots *x509.CertPool
	if o.gatewayCA != "" {
		if roots, err = cert.NewPool(o.gatewayCA); err != nil {
			return nil, fmt.Errorf("reading --gateway-ca: %w", err)
		}
	}
	return verify.NewGateway(o.gateway, roots)
}

func (a *app) verify(ctx context.Context, names []string, gateway *verify.Gateway, o verifyOptions) error {
	verifier, err := a.verifier(o)
	if err != nil {
		return err
	}
	tools, err := toolsToVerify(ctx, verifier, names, o)
	if err != nil {
		return err
	}
	var suites []verify.Suite
	var problems error
	for _, tool := range tools {
		suite, err := verifier.Verify(ctx, &tool)
		if ctx.Err() != nil {
			return errors.Join(context.Cause(ctx), problems, err)
		}
		suites, problems = append(suites, suite), errors.Join(problems, err)
	}
	if gateway != nil {
		suites = append(suites, gateway.Verify(ctx, verifier.Client.Namespace()))
	}
	for _, suite := range suites {
		if !suite.Passed() {
			problems = errors.Join(problems, fmt.Errorf("%s is not verified", suite.Name))
		}
	}
	if o.junit != "" {
		report, err := verify.JUnit(suites)
		problems = errors.Join(problems, err, os.WriteFile(o.junit, report, 0o644))
	}
	return errors.Join(problems, a.printChecks(suites))
}

func (a *app) verifier(o verifyOptions) (*verify.Verifier, error) {
	c, err := a.connect()
	if err != nil {
		return nil, err
	}
	config, err := a.restConfig()
	if err != nil {
		return nil, err
	}
	objects, err := dynamic.NewForConfig(config)
	return &verify.Verifier{Client: c, Objects: objects, StartTimeout: o.startTimeout, SkipSessions: !o.sessions, SkipFiles: !o.files}, err
}

// toolsToVerify returns at least one Tool, or an error. An image stands as a Tool that is not registered.
func toolsToVerify(ctx context.Context, v *verify.Verifier, names []string, o verifyOptions) ([]v1alpha1.Tool, error) {
	if len(names) > 0 {
		tool, err := v.Client.Tool(ctx, names[0])
		if err != nil {
			return nil, err
		}
		return []v1alpha1.Tool{*tool}, nil
	}
	if o.image == "" {
		tools, err := v.Client.Tools(ctx)
		tools = slices.DeleteFunc(tools, verify.Temporary)
		if err != nil || len(tools) > 0 {
			return tools, err
		}
		if o.image, err = v.RunnerImage(ctx, o.systemNamespace); err != nil {
			return nil, fmt.Errorf("namespace %s has no Tools, so name an image with --image; the runner's own cannot be looked up: %w", v.Client.Namespace(), err)
		}
	}
	var tool v1alpha1.Tool
	tool.Name, tool.Spec.Sandbox.Image = o.image, o.image
	return []v1alpha1.Tool{tool}, nil
}

func (a *app) printChecks(suites []verify.Suite) error {
	table := tabwriter.NewWriter(a.out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "TOOL\tCHECK\tRESULT\tDETAIL")
	for _, suite := range suites {
		for i, check := range suite.Checks {
			detail := oneLine(check.Detail)
			if i > 0 && check.Verdict == verify.Unchecked && check.Detail == suite.Checks[i-1].Detail {
				detail = "as above"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", suite.Name, check.Name, check.Verdict, detail)
		}
	}
	return table.Flush()
}
