package keys

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/permit"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/runtimeclient"
)

var download = permit.Permit{Method: http.MethodGet, Namespace: "team", Execution: "uid", Object: permit.Stdout}

func withStore(t *testing.T) *install {
	i := &install{T: t, api: runtimeclient.Client{Store: fakeapi.NewStore()}}
	i.check(i.api.Create(t.Context(), &corev1.Service{ObjectMeta: inSystem(permit.Service), Spec: corev1.ServiceSpec{ClusterIP: "fd00::1"}}))
	return i
}

func (i *install) newStoreKey() *Store {
	return &Store{Client: i.api, Live: i.api, Namespace: "system"}
}

// signDownload gives the same URL exactly when one key signs it.
func (i *install) signDownload(key *Store) string {
	i.Helper()
	signed, err := key.Sign(i.Context(), download)
	i.check(err)
	return signed
}

func (i *install) storeAccepts(signed string) bool {
	i.Helper()
	public := &corev1.ConfigMap{ObjectMeta: inSystem(permit.KeysConfigMap)}
	i.check(i.api.Get(i.Context(), client.ObjectKeyFromObject(public), public))
	keys, err := grant.ParseKeys([]byte(public.Data[grant.KeysFile]))
	i.check(err)
	target, err := url.Parse(signed)
	i.check(err)
	_, err = permit.Verify(download.Method, target, keys, time.Now().AddDate(10, 0, 0))
	return err == nil
}

func TestTheStoresKeyIsPublishedBeforeItSignsAndSurvivesARestart(t *testing.T) {
	i := withStore(t)
	if first := i.signDownload(i.newStoreKey()); !i.storeAccepts(first) || i.signDownload(i.newStoreKey()) != first {
		t.Error("the key is not published, or the next leader has another")
	}
	if got := i.newStoreKey().Address(t.Context()); got != "[fd00::1]:8080" {
		t.Errorf("the store is at %s", got)
	}
}

func TestAReplacedKeyOfTheStoreStaysPublished(t *testing.T) {
	i := withStore(t)
	key := i.newStoreKey()
	first := i.signDownload(key)
	for replaced := 1; replaced <= maxStoreKeys; replaced++ {
		i.check(i.api.Delete(t.Context(), &corev1.Secret{ObjectMeta: inSystem(StoreSecretName)}))
		for range 2 { // The second must push no key out.
			_, err := key.Reconcile(t.Context())
			i.check(err)
		}
		if latest := i.signDownload(key); latest == first || !i.storeAccepts(latest) || i.storeAccepts(first) != (replaced < maxStoreKeys) {
			t.Fatalf("after %d replacements, the store accepts the first key: %t, and the latest: %t", replaced, i.storeAccepts(first), i.storeAccepts(latest))
		}
	}
}

func TestNothingIsSignedWithoutAStoreOrAKey(t *testing.T) {
	i := withStore(t)
	i.check(i.api.Create(t.Context(), &corev1.Secret{ObjectMeta: inSystem(StoreSecretName)}))
	if _, err := i.newStoreKey().Sign(t.Context(), download); err == nil || !strings.Contains(err.Error(), "holds no key; delete it") {
		t.Errorf("with an empty Secret, got %v", err)
	}
	i.check(i.api.Delete(t.Context(), &corev1.Service{ObjectMeta: inSystem(permit.Service)}))
	if _, err := i.newStoreKey().Sign(t.Context(), download); err == nil || !strings.Contains(err.Error(), "not installed") || i.newStoreKey().Address(t.Context()) != "" {
		t.Errorf("without the Service, got %v", err)
	}
}
