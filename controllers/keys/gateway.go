package keys

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	gatewayService = "toolcell-gateway"
	// GatewaySecretName holds the key that the gateway's replicas share.
	GatewaySecretName = "toolcell-gateway-key"
	// gatewayTLSName is the Secret that config/gateway mounts for TLS. An administrator makes it, in any type.
	gatewayTLSName = "toolcell-gateway-tls"
)

// keepGatewayKey makes the Secret, while the gateway is installed. The gateway's Service owns it.
func (k *Reconciler) keepGatewayKey(ctx context.Context) error {
	service, err := find[corev1.Service](ctx, k.Client, client.ObjectKey{Namespace: k.Namespace, Name: gatewayService})
	if err != nil || service == nil {
		return err
	}
	// Not immutable: a kubelet stops watching such a Secret, and running replicas would never see its successor.
	_, err = keepSeed(ctx, k.Client, k.Live, &corev1.Secret{ObjectMeta: ownedBy(service, GatewaySecretName)})
	return err
}
