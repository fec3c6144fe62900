package isolation

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/test/harness"
)

const gatewayName = "toolcell-gateway"

func TestGatewayPodHasNoToken(t *testing.T) {
	t.Parallel()
	// The manager is the control: its Pods have a token.
	for name, want := range map[string]bool{gatewayName: false, "toolcell-manager": true} {
		var pods corev1.PodList
		admitted(t, harness.Client(t).List(t.Context(), &pods, client.InNamespace(harness.System.Name), client.MatchingLabels{"app.kubernetes.io/name": name}))
		if len(pods.Items) == 0 {
			t.Errorf("%s has no Pods", name)
		}
		for _, pod := range pods.Items {
			if got := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return holdsToken(t, v) }); got != want || pod.Spec.ServiceAccountName != name {
				t.Errorf("Pod %s runs as %s, and has a token: %t", pod.Name, pod.Spec.ServiceAccountName, got)
			}
		}
	}
}

func holdsToken(t *testing.T, volume corev1.Volume) bool {
	t.Helper()
	if volume.Secret != nil {
		var secret corev1.Secret
		admitted(t, client.IgnoreNotFound(harness.Client(t).Get(t.Context(), client.ObjectKey{Namespace: harness.System.Name, Name: volume.Secret.SecretName}, &secret)))
		return secret.Type == corev1.SecretTypeServiceAccountToken
	}
	return volume.Projected != nil && slices.ContainsFunc(volume.Projected.Sources, func(s corev1.VolumeProjection) bool { return s.ServiceAccountToken != nil })
}

func TestGatewayAccountHasNoRights(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	unbound, gateway := ns.Account(t), harness.System.Identity(t, gatewayName)
	for _, namespace := range []string{ns.Name, harness.System.Name} {
		everybodys := rightsOf(t, unbound, namespace)
		if diff := cmp.Diff(everybodys, rightsOf(t, gateway, namespace)); diff != "" {
			t.Errorf("in %s (-an account with no role +the gateway's):\n%s", namespace, diff)
		}
		if slices.Equal(everybodys, rightsOf(t, managerIdentity(t), namespace)) {
			t.Errorf("in %s, the review shows no rights of the manager either", namespace)
		}
	}
}

// rightsOf lists an identity's rules, but for the one that lets OpenShift admit a Pod's user.
func rightsOf(t *testing.T, id *harness.Identity, namespace string) (rights []string) {
	t.Helper()
	review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace}}
	admitted(t, id.Client.Create(t.Context(), review))
	for _, rule := range review.Status.ResourceRules {
		if !slices.Equal(rule.ResourceNames, []string{"nonroot-v2"}) {
			rights = append(rights, rule.String())
		}
	}
	for _, rule := range review.Status.NonResourceRules {
		rights = append(rights, rule.String())
	}
	slices.Sort(rights)
	return rights
}
