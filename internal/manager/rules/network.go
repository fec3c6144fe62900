package rules

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// Network is how things stand for a Pod that has a network. The zero value suits one that has none.
type Network struct {
	// Opening says how a NetworkPolicy leaves the Pod open.
	Opening string
	// ProxyIP is empty if the proxy is not installed.
	ProxyIP string
	// KeyProblem says why no grant can be signed.
	KeyProblem string
	// Refusal is why no job may be sent to the Pod, for any of those causes.
	Refusal *plan.Failure
}

// ReadNetwork inspects the network of a Pod, which need not exist yet.
func (r Reader) ReadNetwork(ctx context.Context, source client.Reader, pod *corev1.Pod) (n Network, err error) {
	var policies networkingv1.NetworkPolicyList
	if err := source.List(ctx, &policies, client.InNamespace(pod.Namespace)); err != nil {
		return n, err
	}
	n.Opening = r.Settings.Opening(pod, policies.Items)
	// For a Pod that is yet to be created, Toolcell's own policies are put right first.
	if pod.UID != "" {
		n.Opening = cmp.Or(n.Opening, r.Settings.Exposure(pod, policies.Items, time.Now()))
	}

	var proxy corev1.Service
	proxyErr := r.Cache.Get(ctx, client.ObjectKey{Namespace: r.Settings.Namespace, Name: sandboxpod.ProxyName}, &proxy)
	if client.IgnoreNotFound(proxyErr) != nil {
		return n, proxyErr
	}
	n.ProxyIP = proxy.Spec.ClusterIP
	if n.KeyProblem, err = r.KeyProblem(ctx); err != nil {
		return n, err
	}

	switch {
	case n.Opening != "":
		n.Refusal = result.NetworkFailure(wire.Stop{Cause: wire.Unsealed, Detail: n.Opening})
	case apierrors.IsNotFound(proxyErr):
		n.Refusal = result.NetworkFailure(wire.Stop{Cause: wire.NoProxy, Detail: "it is not installed"})
	case n.KeyProblem != "":
		n.Refusal = plan.Fail(v1alpha1.ReasonProxyUnavailable, "no grant for the egress proxy can be signed: %s", n.KeyProblem)
	}
	return n, nil
}
