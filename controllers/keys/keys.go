package keys

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/protocol/grant"
)

const (
	// SecretName holds the private keys, and ConfigMapName the public ones.
	SecretName    = "toolcell-signing-keys"
	ConfigMapName = "toolcell-grant-keys"
	// propagation is how long the kubelets may take to show a changed ConfigMap to the proxies.
	propagation = 3 * time.Minute
)

// Reconciler holds the keys. All of its exported fields are required.
type Reconciler struct {
	// Client reads from the cache, and Live from the API server.
	Client client.Client
	Live   client.Reader
	// Namespace is the manager's own.
	Namespace string

	held atomic.Pointer[keyPair]
}

// errCorrupt is worded for the status of a call or a Tool.
var errCorrupt = errors.New("the Secret " + SecretName + " in Toolcell's namespace holds no keys; delete it to have new ones made")

type keyPair struct {
	current, next ed25519.PrivateKey
	// rotatable is when every proxy has next.
	rotatable time.Time
	// authority is the CA of current.
	authority func() (grant.Authority, error)
}

// +kubebuilder:rbac:namespace=toolcell-system,groups="",resources=secrets,verbs=get;list;watch;create
// +kubebuilder:rbac:namespace=toolcell-system,groups="",resources=configmaps,verbs=get;list;watch;create;update

// Sign seals the credentials of a grant's routes, which are by route name, and signs it with the current key.
func (k *Reconciler) Sign(g grant.Grant, credentials map[string]string) (string, error) {
	held := k.held.Load()
	if held == nil {
		return "", errors.New("the signing key has not been loaded yet")
	}
	if err := held.seal(&g, credentials); err != nil {
		return "", err
	}
	return grant.Sign(g, held.current)
}

// Problem says why no grant can be signed, or nothing. It loads the keys if that has not been done yet.
func (k *Reconciler) Problem(ctx context.Context) (string, error) {
	if k.held.Load() != nil {
		return "", nil
	}
	proxy, err := k.proxyService(ctx)
	if err == nil && proxy != nil {
		err = k.load(ctx, ownedBy(proxy, SecretName))
	}
	switch {
	case errors.Is(err, errCorrupt):
		return err.Error(), nil
	case apierrors.IsForbidden(err) || apierrors.IsInvalid(err):
		return "the manager cannot make its keys: " + err.Error(), nil
	}
	return "", err
}

// Concerns says whether a change of an object calls for a reconcile. Of these kinds, the cache holds only those in Toolcell's namespace.
func Concerns(object client.Object) bool {
	switch object.(type) {
	case *corev1.Service, *corev1.Secret, *corev1.ConfigMap:
		return true
	}
	return false
}

// Reconcile keeps the proxy's keys and the gateway's. It returns when to come back.
func (k *Reconciler) Reconcile(ctx context.Context, _ types.NamespacedName) (time.Time, error) {
	again, err := k.keepProxyKeys(ctx)
	return again, errors.Join(err, k.keepGatewayKey(ctx))
}

// keepProxyKeys keeps the Secrets and the ConfigMap, while the proxy is installed.
func (k *Reconciler) keepProxyKeys(ctx context.Context) (time.Time, error) {
	proxy, err := k.proxyService(ctx)
	if err != nil || proxy == nil {
		return time.Time{}, err
	}
	if err := k.load(ctx, ownedBy(proxy, SecretName)); err != nil {
		return time.Time{}, err
	}
	var published grant.Keys
	if err := publish(ctx, k.Client, k.Live, ownedBy(proxy, ConfigMapName), func(earlier grant.Keys) grant.Keys {
		held := k.held.Load()
		published = earlier.Publish(time.Now(), held.current, held.next)
		return published
	}); err != nil {
		return time.Time{}, err
	}
	if err := k.shareRouteKeys(ctx, ownedBy(proxy, RouteKeysName), published); err != nil {
		return time.Time{}, err
	}
	// Coming back drops retired keys, and finishes a rotation that had to wait.
	return time.Now().Add(propagation / 6), k.backUp(ctx, ownedBy(proxy, BackupName))
}

// proxyService is nil if the proxy is not installed.
func (k *Reconciler) proxyService(ctx context.Context) (*corev1.Service, error) {
	return find[corev1.Service](ctx, k.Client, client.ObjectKey{Namespace: k.Namespace, Name: sandboxpod.ProxyName})
}

func ownedBy(service *corev1.Service, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: service.Namespace, Name: name, OwnerReferences: []metav1.OwnerReference{
		{APIVersion: "v1", Kind: "Service", Name: service.Name, UID: service.UID},
	}}
}

func (k *Reconciler) load(ctx context.Context, named metav1.ObjectMeta) error {
	secret, err := find[corev1.Secret](ctx, k.Live, client.ObjectKey{Namespace: named.Namespace, Name: named.Name})
	if err == nil && secret == nil && k.held.Load() == nil {
		err = k.restore(ctx)
	}
	if err != nil {
		return err
	}
	if held := k.held.Load(); secret == nil {
		secret = &corev1.Secret{ObjectMeta: named, Immutable: new(true), Data: map[string][]byte{"current": newSeed(), "next": newSeed()}}
		if held != nil && time.Now().Before(held.rotatable) {
			return nil
		} else if held != nil {
			secret.Data["current"], secret.Data["rotated"] = held.next.Seed(), []byte("true")
		}
		if err := k.Client.Create(ctx, secret); err != nil {
			return err
		}
	}

	pair := pairIn(secret)
	if pair == nil {
		return errCorrupt
	}
	if secret.Data["rotated"] != nil {
		pair.rotatable = secret.CreationTimestamp.Add(propagation)
	}
	k.held.Store(pair)
	return nil
}

// pairIn returns nil for a Secret that holds no keys.
func pairIn(secret *corev1.Secret) *keyPair {
	current, next := secret.Data["current"], secret.Data["next"]
	if len(current) != ed25519.SeedSize || len(next) != ed25519.SeedSize {
		return nil
	}
	pair := &keyPair{current: ed25519.NewKeyFromSeed(current), next: ed25519.NewKeyFromSeed(next)}
	pair.authority = sync.OnceValues(grant.RouteKeyOf(pair.current).Authority)
	return pair
}

func newSeed() []byte {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	return seed
}

// keepSeed returns the random key in a Secret. If that Secret does not exist, it creates the given one, with a new key.
func keepSeed(ctx context.Context, writer client.Writer, live client.Reader, blank *corev1.Secret) ([]byte, error) {
	secret, err := find[corev1.Secret](ctx, live, client.ObjectKeyFromObject(blank))
	if err == nil && secret == nil {
		secret, blank.Data = blank, map[string][]byte{"key": newSeed()}
		err = writer.Create(ctx, secret)
	}
	if err != nil {
		return nil, err
	}
	if len(secret.Data["key"]) != ed25519.SeedSize {
		return nil, errors.New("the Secret " + secret.Name + " in Toolcell's namespace holds no key; delete it to have a new one made")
	}
	return secret.Data["key"], nil
}

// publish keeps a ConfigMap of public keys.
func publish(ctx context.Context, writer client.Writer, live client.Reader, named metav1.ObjectMeta, update func(earlier grant.Keys) grant.Keys) error {
	published, err := find[corev1.ConfigMap](ctx, live, client.ObjectKey{Namespace: named.Namespace, Name: named.Name})
	if err != nil {
		return err
	}
	var earlier grant.Keys
	if published != nil {
		earlier, _ = grant.ParseKeys([]byte(published.Data[grant.KeysFile])) // What cannot be read is replaced.
	}
	encoded, err := json.Marshal(update(earlier))
	data := map[string]string{grant.KeysFile: string(encoded)}
	switch {
	case err != nil:
		return err
	case published == nil:
		return writer.Create(ctx, &corev1.ConfigMap{ObjectMeta: named, Data: data})
	case published.Data[grant.KeysFile] != string(encoded):
		published.Data = data
		return writer.Update(ctx, published)
	}
	return nil
}

// keepSecret gives a Secret the data that update makes of what it has, which is nil if it does not exist.
func (k *Reconciler) keepSecret(ctx context.Context, named metav1.ObjectMeta, update func(map[string][]byte) (map[string][]byte, error)) error {
	secret, err := find[corev1.Secret](ctx, k.Live, client.ObjectKey{Namespace: named.Namespace, Name: named.Name})
	if err != nil {
		return err
	}
	var earlier map[string][]byte
	if secret != nil {
		earlier = secret.Data
	}
	switch data, err := update(earlier); {
	case err != nil:
		return err
	case secret == nil:
		return k.Client.Create(ctx, &corev1.Secret{ObjectMeta: named, Data: data})
	case !equality.Semantic.DeepEqual(earlier, data):
		secret.Data = data
		return k.Client.Update(ctx, secret)
	}
	return nil
}

// find returns nil for an object that does not exist.
func find[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, key types.NamespacedName) (P, error) {
	object := P(new(T))
	if err := reader.Get(ctx, key, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}
