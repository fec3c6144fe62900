package keys

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/permit"
)

const (
	// StoreSecretName holds the key that signs the store's URLs.
	StoreSecretName = "toolcell-store-signing-key"
	// maxStoreKeys bounds the keys that the store tries on each request.
	maxStoreKeys = 8
)

// Store holds the key that signs the store's URLs. A download URL lasts as long as its execution, so a key that has been
// replaced stays published. The store's Service owns the Secret and the ConfigMap. All exported fields are required.
type Store struct {
	// Client reads from the cache, and Live from the API server.
	Client client.Client
	Live   client.Reader
	// Namespace is the manager's own.
	Namespace string

	held atomic.Pointer[ed25519.PrivateKey]
	// reconciling keeps Sign and the controller from both creating the key.
	reconciling sync.Mutex
}

// service is nil if the store is not installed.
func (s *Store) service(ctx context.Context) *corev1.Service {
	// The cache fails only before it has started.
	service, _ := find[corev1.Service](ctx, s.Client, client.ObjectKey{Namespace: s.Namespace, Name: permit.Service})
	return service
}

// Address is the store's host and port, or empty if it is not installed.
func (s *Store) Address(ctx context.Context) string {
	if service := s.service(ctx); service != nil {
		return net.JoinHostPort(service.Spec.ClusterIP, fmt.Sprint(permit.Port))
	}
	return ""
}

// Sign loads the key if that has not been done yet.
func (s *Store) Sign(ctx context.Context, p permit.Permit) (string, error) {
	if s.held.Load() == nil {
		if _, err := s.Reconcile(ctx); err != nil {
			return "", fmt.Errorf("the manager has no key for it: %w", err)
		}
	}
	key := s.held.Load()
	if key == nil {
		return "", errors.New("it is not installed")
	}
	return p.Sign(*key), nil
}

// Reconcile keeps the Secret and the ConfigMap, while the store is installed. It returns when to come back, since no
// change of either wakes it.
func (s *Store) Reconcile(ctx context.Context) (time.Time, error) {
	service := s.service(ctx)
	if service == nil {
		return time.Time{}, nil
	}
	s.reconciling.Lock()
	defer s.reconciling.Unlock()
	seed, err := keepSeed(ctx, s.Client, s.Live, &corev1.Secret{ObjectMeta: ownedBy(service, StoreSecretName), Immutable: new(true)})
	if err != nil {
		return time.Time{}, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	public := key.Public().(ed25519.PublicKey)
	if err := publish(ctx, s.Client, s.Live, ownedBy(service, permit.KeysConfigMap), func(earlier grant.Keys) grant.Keys {
		earlier = slices.DeleteFunc(earlier, func(k grant.Key) bool { return k.Public.Equal(public) })
		return append(grant.Keys{{Public: public}}, earlier[:min(len(earlier), maxStoreKeys-1)]...)
	}); err != nil {
		return time.Time{}, err
	}
	s.held.Store(&key)
	return time.Now().Add(30 * time.Second), nil
}
