package controllers

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/protocol/grant"
)

func TestKeysRotateWithoutFailingAGrant(t *testing.T) {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "system", Name: name} }
	clock := clocktesting.NewFakeClock(time.Unix(1700000000, 0))
	api := fake.NewClientBuilder().WithObjects(&corev1.Service{ObjectMeta: named(sandboxpod.ProxyName)}).WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.CreateOption) error {
			object.SetCreationTimestamp(metav1.NewTime(clock.Now()))
			return c.Create(ctx, object, options...)
		},
	}).Build()
	cluster := Cluster{Client: api, Live: api, Clock: clock, Settings: sandboxpod.Settings{Namespace: "system"}}
	keys := &Keys{Cluster: cluster}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// Every token is of one grant, so two are equal exactly when one key signed them.
	signed := grant.Grant{Expires: clock.Now().Add(100 * time.Hour)}
	reconcile := func() (token string, published grant.Keys) {
		t.Helper()
		_, err := keys.Reconcile(t.Context(), ctrl.Request{})
		check(err)
		public := &corev1.ConfigMap{ObjectMeta: named(publicKeysName)}
		check(api.Get(t.Context(), client.ObjectKeyFromObject(public), public))
		published, err = grant.ParseKeys([]byte(public.Data[grant.KeysFile]))
		check(err)
		token, err = keys.sign(signed)
		check(err)
		return token, published
	}
	accepts := func(published grant.Keys, token string) bool {
		_, err := grant.Verify(token, published, clock.Now())
		return err == nil
	}
	deleteSecret := func() { check(api.Delete(t.Context(), &corev1.Secret{ObjectMeta: named(signingKeysName)})) }

	if _, err := keys.sign(signed); err == nil {
		t.Error("a grant is signed before there is a key")
	}
	first, before := reconcile()
	keys = &Keys{Cluster: cluster}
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
	clock.Step(propagation)
	third, _ := reconcile()
	if third == second || !accepts(after, third) {
		t.Error("the second rotation does not finish")
	}

	clock.Step(26 * time.Hour)
	if _, last := reconcile(); accepts(last, first) || accepts(last, second) || !accepts(last, third) {
		t.Error("retired keys are not dropped")
	}
}
