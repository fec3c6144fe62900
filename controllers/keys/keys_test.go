package keys

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/runtimeclient"
)

func TestKeysRotateWithoutFailingAGrant(t *testing.T) { synctest.Test(t, rotate) }

func rotate(t *testing.T) {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "system", Name: name} }
	api := runtimeclient.Client{Store: fakeapi.NewStore()}
	keys := &Reconciler{Client: api, Live: api, Namespace: "system"}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(api.Create(t.Context(), &corev1.Service{ObjectMeta: named(sandboxpod.ProxyName)}))
	// Every token is of one grant, so two are equal exactly when one key signed them.
	signed := grant.Grant{Expires: time.Now().Add(100 * time.Hour)}
	reconcile := func() (token string, published grant.Keys) {
		t.Helper()
		_, err := keys.Reconcile(t.Context(), client.ObjectKey{})
		check(err)
		public := &corev1.ConfigMap{ObjectMeta: named(ConfigMapName)}
		check(api.Get(t.Context(), client.ObjectKeyFromObject(public), public))
		published, err = grant.ParseKeys([]byte(public.Data[grant.KeysFile]))
		check(err)
		token, err = keys.Sign(signed, nil)
		check(err)
		return token, published
	}
	accepts := func(published grant.Keys, token string) bool {
		_, err := grant.Verify(token, published, time.Now())
		return err == nil
	}
	deleteSecret := func() { check(api.Delete(t.Context(), &corev1.Secret{ObjectMeta: named(SecretName)})) }

	if _, err := keys.Sign(signed, nil); err == nil {
		t.Error("a grant is signed before there is a key")
	}
	first, before := reconcile()
	keys = &Reconciler{Client: api, Live: api, Namespace: "system"}
	if again, _ := reconcile(); again != first || !accepts(before, first) {
		t.Error("the first key is not published, or does not survive a restart")
	}

	deleteSecret()
	second, after := reconcile()
	if second == first || !accepts(before, second) || !accepts(after, first) {
		t.Error("deleting the Secret does not rotate to a key that proxies have, and keep the old one")
	}

	deleteSecret()
	if waiting, _ := reconcile(); waiting != second {
		t.Error("a second deletion does not wait for the proxies")
	}
	<-time.After(propagation)
	third, _ := reconcile()
	if third == second || !accepts(after, third) {
		t.Error("the second rotation does not finish")
	}

	<-time.After(26 * time.Hour)
	if _, last := reconcile(); accepts(last, first) || accepts(last, second) || !accepts(last, third) {
		t.Error("retired keys are not dropped")
	}
}
