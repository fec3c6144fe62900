package keys

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/internal/protocol/grant"
)

// RouteKeysName is the Secret that the proxy mounts. It has a route key for each published signing key.
const RouteKeysName = "toolcell-route-keys"

// OwnSecrets are the Secrets that the manager makes, and the gateway's certificate.
var OwnSecrets = []string{SecretName, BackupName, RouteKeysName, StoreSecretName, GatewaySecretName, gatewayTLSName}

// +kubebuilder:rbac:namespace=toolcell-system,groups="",resources=secrets,resourceNames=toolcell-route-keys,verbs=update

// Authority returns the CA of the current key. It is zero while Problem says that there is no key.
func (k *Reconciler) Authority(ctx context.Context) (grant.Authority, error) {
	_, err := k.Problem(ctx)
	if held := k.held.Load(); held != nil {
		return held.authority()
	}
	return grant.Authority{}, err
}

// seal gives a grant's routes their credentials, which are by route name.
func (pair *keyPair) seal(g *grant.Grant, credentials map[string]string) (err error) {
	if len(credentials) == 0 {
		return nil
	}
	key := grant.RouteKeyOf(pair.current)
	g.SealedTo = key.ID
	for i, route := range g.Routes {
		if value, found := credentials[route.Name]; found {
			if g.Routes[i].Credential, err = key.Seal(g.UID, route, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (k *Reconciler) shareRouteKeys(ctx context.Context, named metav1.ObjectMeta, published grant.Keys) error {
	held := k.held.Load()
	return k.keepSecret(ctx, named, func(data map[string][]byte) (map[string][]byte, error) {
		earlier, _ := grant.ParseRouteKeys(data[grant.RouteKeysFile]) // What cannot be read is replaced.
		encoded, err := json.Marshal(earlier.For(published, held.current, held.next))
		return map[string][]byte{grant.RouteKeysFile: encoded}, err
	})
}
