package keys

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/internal/protocol/grant"
)

func TestRouteKeysRotateAheadOfTheirUse(t *testing.T) { synctest.Test(t, rotateRouteKeys) }

func rotateRouteKeys(t *testing.T) {
	i := newInstall(t)
	reconcile := func() (authority string, shared grant.RouteKeys) {
		i.reconcile()
		secret := &corev1.Secret{ObjectMeta: inSystem(RouteKeysName)}
		i.check(i.api.Get(t.Context(), client.ObjectKeyFromObject(secret), secret))
		shared, err := grant.ParseRouteKeys(secret.Data[grant.RouteKeysFile])
		i.check(err)
		current, err := i.manager.Authority(t.Context())
		i.check(err)
		return current.ID, shared
	}
	has := func(shared grant.RouteKeys, id string) bool {
		_, found := shared.Find(id)
		return found
	}

	first, before := reconcile()
	i.deleteSecret()
	second, after := reconcile()
	if second == first || !has(before, second) || !has(after, first) {
		t.Error("the new CA is not one that proxies have, or the old one is gone")
	}
	sealed := grant.Grant{UID: "uid", Routes: []grant.Route{{Name: "api"}}}
	i.check(i.manager.held.Load().seal(&sealed, map[string]string{"api": "s3cret"}))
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
