package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/internal/front/identity"
)

// minKeyDuration is the shortest that an API server grants.
const minKeyDuration = 10 * time.Minute

func (a *app) keyCommand() *cobra.Command {
	var duration time.Duration
	cmd := &cobra.Command{
		Use: "key SERVICEACCOUNT", Short: "Print a key for the gateway, with a ServiceAccount's rights", Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if duration < minKeyDuration {
				return errors.New("--duration must be 10m or more, since Kubernetes makes no shorter token")
			}
			seconds := int64(duration / time.Second)
			token, err := a.requestToken(cmd.Context(), args[0], seconds)
			if err != nil {
				return err
			}
			if granted := ptr.Deref(token.Spec.ExpirationSeconds, seconds); granted < seconds {
				a.say("the API server shortened the duration to %s, so the key expires at %s",
					time.Duration(granted)*time.Second, token.Status.ExpirationTimestamp.UTC().Format(time.RFC3339))
			}
			_, err = fmt.Fprintln(a.out, identity.Key(token.Status.Token))
			return err
		},
	}
	cmd.Flags().DurationVar(&duration, "duration", time.Hour, "How long the key works, from 10m; the API server may shorten it")
	return cmd
}

func (a *app) requestToken(ctx context.Context, account string, seconds int64) (*authenticationv1.TokenRequest, error) {
	config, err := a.restConfig()
	if err != nil {
		return nil, err
	}
	// The API server warns of a shortened duration too, in seconds.
	config.WarningHandler = rest.NoWarnings{}
	config.APIPath, config.GroupVersion, config.NegotiatedSerializer = "/api", &corev1.SchemeGroupVersion, scheme.Codecs.WithoutConversion()
	// Not the typed client of the core group, which would add megabytes to the plugin for this one request.
	core, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	namespace, _, err := a.kube.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, err
	}
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: &seconds}}
	err = core.Post().Namespace(namespace).Resource("serviceaccounts").Name(account).SubResource("token").Body(token).Do(ctx).Into(token)
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("namespace %s has no ServiceAccount %q; create it and bind it to the role toolcell-agent, or choose another namespace with -n", namespace, account)
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("%w; ask an administrator for a key, or for the right to create serviceaccounts/token", err)
	}
	return token, err
}
