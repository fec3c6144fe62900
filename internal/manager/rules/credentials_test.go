package rules_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/rules"
	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/runtimeclient"
)

func TestASecretThatCannotBeUsedClosesItsOwnRoute(t *testing.T) {
	api := runtimeclient.Client{Store: fakeapi.NewStore()}
	create := func(namespace, name string, kind corev1.SecretType, key, value string) {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Type: kind, Data: map[string][]byte{key: []byte(value)}}
		if err := api.Create(t.Context(), secret); err != nil {
			t.Fatal(err)
		}
	}
	create("system", "good", corev1.SecretTypeOpaque, "token", "s3cret\n")
	create("team", "elsewhere", corev1.SecretTypeOpaque, "token", "s3cret")
	create("system", "own", corev1.SecretTypeOpaque, "token", "s3cret")
	create("system", "account", corev1.SecretTypeServiceAccountToken, "token", "s3cret")
	create("system", "misnamed", corev1.SecretTypeOpaque, "TOKEN", "s3cret")
	create("system", "two-lines", corev1.SecretTypeOpaque, "token", "s3cret\ns3cret")
	create("system", "huge", corev1.SecretTypeOpaque, "token", strings.Repeat("s", plan.MaxCredentialBytes))
	reader := rules.Reader{Settings: sandboxpod.Settings{Namespace: "system"}, OwnSecrets: []string{"own"}}
	route := func(name, secret string) plan.Route {
		return plan.Route{Route: grant.Route{Name: name}, Source: &v1alpha1.Credential{SecretKeyRef: v1alpha1.CredentialSource{Name: secret, Key: "token"}}}
	}
	for secret, want := range map[string]string{
		"elsewhere": "does not exist", "own": "is one of Toolcell's own", "account": "has the type", "misnamed": `has no key "token"`,
		"two-lines": `has a value for "token" that has more than one line`, "huge": "takes the Tool's credentials beyond their limit",
	} {
		got, err := reader.ReadCredentials(t.Context(), api, &plan.Plan{Network: &plan.Network{Routes: []plan.Route{route("fine", "good"), route("api", secret), {}}}})
		if err != nil || fmt.Sprint(got.Values) != "map[fine:s3cret]" || got.Refusal == nil || got.Refusal.Reason != v1alpha1.ReasonCredentialUnavailable {
			t.Fatalf("%s: got %.200v, %v", secret, got, err)
		}
		if message := got.Refusal.Message; !strings.HasPrefix(message, fmt.Sprintf("route api: Secret %q in namespace system %s", secret, want)) || strings.Contains(message, "s3cret") {
			t.Errorf("got %s", message)
		}
	}
}
