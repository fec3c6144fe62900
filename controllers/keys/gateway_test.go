package keys

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

// gatewaySecret reconciles, and returns the Secret or nil.
func (i *install) gatewaySecret() *corev1.Secret {
	i.Helper()
	_, err := i.manager.Reconcile(i.Context(), client.ObjectKey{})
	i.check(err)
	secret, err := find[corev1.Secret](i.Context(), i.api, client.ObjectKey{Namespace: "system", Name: GatewaySecretName})
	i.check(err)
	return secret
}

func TestTheGatewayHasAKeyWhileItIsInstalled(t *testing.T) {
	i := newInstall(t)
	i.check(i.api.Delete(t.Context(), &corev1.Service{ObjectMeta: inSystem(sandboxpod.ProxyName)})) // It needs no proxy.
	if i.gatewaySecret() != nil {
		t.Error("there is a key without a gateway")
	}

	i.check(i.api.Create(t.Context(), &corev1.Service{ObjectMeta: inSystem(gatewayService)}))
	first := i.gatewaySecret()
	if first == nil || len(first.Data["key"]) != 32 || first.OwnerReferences[0].Name != gatewayService || ptr.Deref(first.Immutable, false) {
		t.Fatalf("got %v, want 32 bytes in a Secret that the Service owns and that kubelets keep watching", first)
	}
	if i.restart(); !bytes.Equal(i.gatewaySecret().Data["key"], first.Data["key"]) {
		t.Error("the next leader replaced the key")
	}

	i.check(i.api.Delete(t.Context(), first))
	if second := i.gatewaySecret(); second == nil || bytes.Equal(second.Data["key"], first.Data["key"]) {
		t.Error("deleting the Secret gave no new key")
	}
}

func TestABrokenKeyOfTheGatewayIsReportedAndSparesTheProxy(t *testing.T) {
	i := newInstall(t)
	i.check(i.api.Create(t.Context(), &corev1.Service{ObjectMeta: inSystem(gatewayService)}))
	i.check(i.api.Create(t.Context(), &corev1.Secret{ObjectMeta: inSystem(GatewaySecretName), Data: map[string][]byte{"key": []byte("short")}}))
	if _, err := i.manager.Reconcile(t.Context(), client.ObjectKey{}); err == nil || !strings.Contains(err.Error(), GatewaySecretName+" in Toolcell's namespace holds no key; delete it") {
		t.Errorf("got %v", err)
	}
	i.check(i.api.Get(t.Context(), client.ObjectKey{Namespace: "system", Name: ConfigMapName}, &corev1.ConfigMap{}))
}

func TestNoRouteMayUseASecretThatTheGatewayMounts(t *testing.T) {
	manifest, err := os.ReadFile("../../config/gateway/gateway.yaml")
	mounted := regexp.MustCompile(`secretName: ([-a-z]+)`).FindAllStringSubmatch(string(manifest), -1)
	if len(mounted) == 0 {
		t.Fatalf("the manifest names no Secret: %v", err)
	}
	for _, secret := range mounted {
		if !slices.Contains(OwnSecrets, secret[1]) {
			t.Errorf("%s is not among Toolcell's own", secret[1])
		}
	}
}
