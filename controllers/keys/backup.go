package keys

import (
	"context"
	"crypto/ed25519"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/internal/protocol/grant"
)

// BackupName is the Secret that holds what the leader has in memory. Without it, a manager that starts while the other
// Secret is absent would have to sign with a new key, which the proxies learn of only minutes later.
const BackupName = "toolcell-signing-keys-backup"

// +kubebuilder:rbac:namespace=toolcell-system,groups="",resources=secrets,resourceNames=toolcell-signing-keys-backup,verbs=update

func (k *Reconciler) backUp(ctx context.Context, named metav1.ObjectMeta) error {
	held := k.held.Load()
	return k.keepSecret(ctx, named, func(map[string][]byte) (map[string][]byte, error) {
		return map[string][]byte{"current": held.current.Seed(), "next": held.next.Seed(), "rotatable": []byte(held.rotatable.UTC().Format(time.RFC3339))}, nil
	})
}

// restore takes the backup's keys, if they are still published. Deleting the ConfigMap therefore revokes them too.
func (k *Reconciler) restore(ctx context.Context) error {
	backup, backupErr := find[corev1.Secret](ctx, k.Live, client.ObjectKey{Namespace: k.Namespace, Name: BackupName})
	public, publicErr := find[corev1.ConfigMap](ctx, k.Live, client.ObjectKey{Namespace: k.Namespace, Name: ConfigMapName})
	if backup == nil || public == nil {
		return errors.Join(backupErr, publicErr)
	}
	// What cannot be read is replaced: it publishes no key, and delays no rotation.
	published, _ := grant.ParseKeys([]byte(public.Data[grant.KeysFile]))
	rotatable, _ := time.Parse(time.RFC3339, string(backup.Data["rotatable"]))
	isPublished := func(key ed25519.PrivateKey) bool {
		return slices.ContainsFunc(published, func(p grant.Key) bool { return p.Public.Equal(key.Public()) })
	}
	if pair := pairIn(backup); pair != nil && isPublished(pair.current) && isPublished(pair.next) {
		pair.rotatable = rotatable
		k.held.CompareAndSwap(nil, pair)
	}
	return nil
}
