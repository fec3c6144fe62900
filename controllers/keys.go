package controllers

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/internal/protocol/grant"
)

const (
	signingKeysName = "toolcell-signing-keys"
	publicKeysName  = "toolcell-grant-keys"
	// propagation is how long the kubelets may take to show a changed ConfigMap to the proxies.
	propagation = 3 * time.Minute
)

// Keys makes the keys that sign grants, and publishes their public halves for the proxy.
//
// The Secret holds the current key and the next, and both are published. Deleting the Secret rotates: the next key,
// which every proxy already has, takes over at once, and the old one stays published until its grants have expired.
type Keys struct {
	Cluster
	held atomic.Pointer[keyPair]
}

type keyPair struct {
	current, next ed25519.PrivateKey
	// rotatable is when every proxy has next.
	rotatable time.Time
}

// +kubebuilder:rbac:namespace=toolcell-system,groups="",resources=secrets,verbs=get;list;watch;create
// +kubebuilder:rbac:namespace=toolcell-system,groups="",resources=configmaps,verbs=get;list;watch;create;update

func (k *Keys) sign(g grant.Grant) (string, error) {
	held := k.held.Load()
	if held == nil {
		return "", errors.New("the signing key has not been loaded yet")
	}
	return grant.Sign(g, held.current)
}

// Reconcile keeps the Secret and the ConfigMap, while the proxy is installed. Its Service owns both.
func (k *Keys) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	proxy, err := k.proxyService(ctx)
	if err != nil || proxy == nil {
		return ctrl.Result{}, err
	}
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: proxy.Namespace, Name: name, OwnerReferences: []metav1.OwnerReference{
			{APIVersion: "v1", Kind: "Service", Name: proxy.Name, UID: proxy.UID},
		}}
	}
	if err := k.load(ctx, named(signingKeysName)); err != nil {
		return ctrl.Result{}, err
	}
	// Coming back drops retired keys, and finishes a rotation that had to wait.
	return ctrl.Result{RequeueAfter: propagation / 6}, k.publish(ctx, named(publicKeysName))
}

func (k *Keys) load(ctx context.Context, named metav1.ObjectMeta) error {
	secret, err := find[corev1.Secret](ctx, k.Live, client.ObjectKey{Namespace: named.Namespace, Name: named.Name})
	if err != nil {
		return err
	}
	if held := k.held.Load(); secret == nil {
		secret = &corev1.Secret{ObjectMeta: named, Immutable: new(true), Data: map[string][]byte{"current": newSeed(), "next": newSeed()}}
		if held != nil && k.Clock.Now().Before(held.rotatable) {
			return nil
		} else if held != nil {
			secret.Data["current"], secret.Data["rotated"] = held.next.Seed(), []byte("true")
		}
		if err := k.Client.Create(ctx, secret); err != nil {
			return err
		}
	}

	current, next := secret.Data["current"], secret.Data["next"]
	if len(current) != ed25519.SeedSize || len(next) != ed25519.SeedSize {
		return fmt.Errorf("the Secret %s holds no keys; delete it to have new ones made", named.Name)
	}
	pair := &keyPair{current: ed25519.NewKeyFromSeed(current), next: ed25519.NewKeyFromSeed(next)}
	if secret.Data["rotated"] != nil {
		pair.rotatable = secret.CreationTimestamp.Add(propagation)
	}
	k.held.Store(pair)
	return nil
}

func newSeed() []byte {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	return seed
}

func (k *Keys) publish(ctx context.Context, named metav1.ObjectMeta) error {
	published, err := find[corev1.ConfigMap](ctx, k.Live, client.ObjectKey{Namespace: named.Namespace, Name: named.Name})
	if err != nil {
		return err
	}
	var earlier grant.Keys
	if published != nil {
		earlier, _ = grant.ParseKeys([]byte(published.Data[grant.KeysFile])) // What cannot be read is replaced.
	}
	held := k.held.Load()
	encoded, err := json.Marshal(earlier.Publish(k.Clock.Now(), held.current, held.next))
	data := map[string]string{grant.KeysFile: string(encoded)}
	switch {
	case err != nil:
		return err
	case published == nil:
		return k.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: named, Data: data})
	case published.Data[grant.KeysFile] != string(encoded):
		published.Data = data
		return k.Client.Update(ctx, published)
	}
	return nil
}
