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

// install is Toolcell's namespace and its manager.
type install struct {
	*testing.T
	api     runtimeclient.Client
	manager *Reconciler
}

func newInstall(t *testing.T) *install {
	i := &install{T: t, api: runtimeclient.Client{Store: fakeapi.NewStore()}}
	i.check(i.api.Create(t.Context(), &corev1.Service{ObjectMeta: inSystem(sandboxpod.ProxyName)}))
	i.restart()
	return i
}

func inSystem(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "system", Name: name}
}

func (i *install) check(err error) {
	i.Helper()
	if err != nil {
		i.Fatal(err)
	}
}

func (i *install) restart() {
	i.manager = &Reconciler{Client: i.api, Live: i.api, Namespace: "system"}
}

// reconcile returns the keys that are published afterwards.
func (i *install) reconcile() grant.Keys {
	i.Helper()
	_, err := i.manager.Reconcile(i.Context(), client.ObjectKey{})
	i.check(err)
	public := &corev1.ConfigMap{ObjectMeta: inSystem(ConfigMapName)}
	i.check(i.api.Get(i.Context(), client.ObjectKeyFromObject(public), public))
	keys, err := grant.ParseKeys([]byte(public.Data[grant.KeysFile]))
	i.check(err)
	return keys
}

// signsFor says whether a proxy with these keys accepts the next call's grant.
func (i *install) signsFor(proxy grant.Keys) bool {
	i.Helper()
	problem, err := i.manager.Problem(i.Context())
	if i.check(err); problem != "" {
		i.Fatal(problem)
	}
	token, err := i.manager.Sign(grant.Grant{Expires: time.Now().Add(time.Hour)}, nil)
	i.check(err)
	_, err = grant.Verify(token, proxy, time.Now())
	return err == nil
}

func (i *install) deleteSecret() {
	i.Helper()
	i.check(i.api.Delete(i.Context(), &corev1.Secret{ObjectMeta: inSystem(SecretName)}))
}

func TestAManagerThatStartsWithoutTheSecret(t *testing.T) {
	for name, play := range map[string]func(i *install, proxy grant.Keys){
		"rotates to a key that the proxies have": func(i *install, proxy grant.Keys) {
			i.deleteSecret()
			if i.restart(); !i.signsFor(proxy[1:]) {
				i.Error("it does not sign with the key that was next")
			}
		},
		"waits with a second rotation, and then makes it": func(i *install, proxy grant.Keys) {
			i.deleteSecret()
			later := i.reconcile()
			i.deleteSecret()
			i.reconcile()
			if i.restart(); !i.signsFor(proxy) {
				i.Error("it signs with a key that may not have reached the proxies")
			}
			<-time.After(propagation)
			if i.reconcile(); i.signsFor(proxy) || !i.signsFor(later) {
				i.Error("the second rotation does not finish")
			}
		},
		"brings back no key that was revoked": func(i *install, proxy grant.Keys) {
			i.deleteSecret()
			i.check(i.api.Delete(i.Context(), &corev1.ConfigMap{ObjectMeta: inSystem(ConfigMapName)}))
			if i.restart(); i.signsFor(proxy) || !i.signsFor(i.reconcile()) {
				i.Error("it does not sign with a new key")
			}
		},
		"takes no key from a backup that is not published": func(i *install, _ grant.Keys) {
			i.deleteSecret()
			planted := newSeed()
			backup := &corev1.Secret{ObjectMeta: inSystem(BackupName)}
			i.check(i.api.Get(i.Context(), client.ObjectKeyFromObject(backup), backup))
			backup.Data["next"] = planted
			i.check(i.api.Update(i.Context(), backup))
			if i.restart(); i.signsFor(grant.Keys{}.Publish(time.Now(), pairIn(backup).next)) {
				i.Error("it signs with that key")
			}
		},
		"replaces a backup that holds no keys": func(i *install, _ grant.Keys) {
			i.deleteSecret()
			backup := &corev1.Secret{ObjectMeta: inSystem(BackupName)}
			i.check(i.api.Get(i.Context(), client.ObjectKeyFromObject(backup), backup))
			backup.Data = map[string][]byte{"current": []byte("corrupt")}
			i.check(i.api.Update(i.Context(), backup))
			i.restart()
			proxy := i.reconcile()
			i.deleteSecret()
			if i.restart(); !i.signsFor(proxy) {
				i.Error("the backup is still of no use")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				i := newInstall(t)
				play(i, i.reconcile())
			})
		})
	}
}
