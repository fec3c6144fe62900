package rules

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
)

// Credentials are the header values of a plan's routes. The zero value suits a plan without any.
type Credentials struct {
	// Values lacks a route whose Secret cannot be used, and Refusal says why for the first of those.
	Values  map[string]string
	Refusal *plan.Failure
}

// MayHoldCredential is false for tokens of the cluster, TLS keys, pull secrets and Helm's releases.
func MayHoldCredential(secret *corev1.Secret) bool {
	return secret.Type == "" || secret.Type == corev1.SecretTypeOpaque || secret.Type == corev1.SecretTypeBasicAuth
}

// ReadCredentials reads the Secrets of a plan's routes, in the manager's own namespace.
func (r Reader) ReadCredentials(ctx context.Context, source client.Reader, p *plan.Plan) (c Credentials, _ error) {
	total := 0
	for _, route := range p.Routes() {
		if route.Source == nil {
			continue
		}
		value, problem, err := r.readCredential(ctx, source, route.Source)
		if total += len(value); total > plan.MaxCredentialBytes {
			problem = fmt.Sprintf("takes the Tool's credentials beyond their limit of %d KiB", plan.MaxCredentialBytes>>10)
		}
		switch {
		case err != nil:
			return Credentials{}, err
		case problem != "":
			c.Refusal = cmp.Or(c.Refusal, plan.Fail(v1alpha1.ReasonCredentialUnavailable, "route %s: Secret %q in namespace %s %s",
				route.Name, route.Source.SecretKeyRef.Name, r.Settings.Namespace, problem))
		case c.Values == nil:
			c.Values = map[string]string{route.Name: value}
		default:
			c.Values[route.Name] = value
		}
	}
	return c, nil
}

// readCredential returns a value, or the problem with its Secret.
func (r Reader) readCredential(ctx context.Context, source client.Reader, credential *v1alpha1.Credential) (value, problem string, _ error) {
	ref := credential.SecretKeyRef
	if slices.Contains(r.OwnSecrets, ref.Name) {
		return "", "is one of Toolcell's own, which no route may use", nil
	}
	var secret corev1.Secret
	err := source.Get(ctx, client.ObjectKey{Namespace: r.Settings.Namespace, Name: ref.Name}, &secret)
	switch data, found := secret.Data[ref.Key]; {
	case apierrors.IsNotFound(err):
		problem = "does not exist; an administrator must create it there"
	case err != nil:
		return "", "", err
	case !MayHoldCredential(&secret):
		problem = fmt.Sprintf("has the type %s, and a route takes only Opaque and %s", secret.Type, corev1.SecretTypeBasicAuth)
	case !found:
		problem = fmt.Sprintf("has no key %q", ref.Key)
	default:
		var unfit error
		if value, unfit = plan.HeaderValue(credential, data); unfit != nil {
			problem = fmt.Sprintf("has a value for %q that %v", ref.Key, unfit)
		}
	}
	return value, problem, nil
}
