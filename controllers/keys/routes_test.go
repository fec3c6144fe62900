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

func TestRouteKeysRotateAheadOfTheirUse(t *testing.T) { synctest.Test(t, rotateRouteKeys) }

func rotateRouteKeys(t *testing.T) {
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
	reconcile := func() (authority string, shared grant.RouteKeys) {
		_, err := keys.Reconcile(t.Context(), client.ObjectKey{})
		check(err)
		secret := &corev1.Secret{ObjectMeta: named(RouteKeysName)}
		check(api.Get(t.Context(), client.ObjectKeyFromObject(secret), secret))
		shared, err = grant.ParseRouteKeys(secret.Data[grant.RouteKeysFile])
		check(err)
		current, err := keys.Authority(t.Context())
		check(err)
		return current.ID, shared
	}
	has := func(shared grant.RouteKeys, id string) bool {
		_, found := shared.Find(id)
		return found
	}

	first, before := reconcile()
	check(api.Delete(t.Context(), &corev1.Secret{ObjectMeta: named(SecretName)}))
	second, after := reconcile()
	if second == first || !has(before, second) || !has(after, first) {
		t.Error("the new CA is not one that proxies have, or the old one is gone")
	}
	sealed := grant.Grant{UID: "uid", Routes: []grant.Route{{Name: "api"}}}
	check(keys.held.Load().seal(&sealed, map[string]string{"api": "s3cret"}))
	key, _ := before.Find(sealed.SealedTo)
	if got, err := key.Open("uid", sealed.Routes[0]); got != "s3cret" {
		t.Errorf("a proxy that has not seen the rotation cannot open a credential: %v", err)
	}

	<-time.After(24 * time.Hour)
	if _, shared := reconcile(); !has(shared, first) {
		t.Error("the old CA does not outlast the longest session")
	}
	<-time.After(2 * time.Hour)
	if _, shared := reconcile(); has(shared, first) || !has(shared, second) {
		t.Error("the old CA is not dropped")
	}
}
