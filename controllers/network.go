package controllers

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// grantSlack covers the job's way to its runner, and clocks that differ between nodes.
const grantSlack = 2 * time.Minute

// +kubebuilder:rbac:namespace=toolcell-system,groups="",resources=services,verbs=list;watch

// proxyService is nil if the proxy is not installed.
func (c Cluster) proxyService(ctx context.Context) (*corev1.Service, error) {
	return find[corev1.Service](ctx, c.Client, client.ObjectKey{Namespace: c.Settings.Namespace, Name: sandboxpod.ProxyName})
}

// inspectNetwork returns the seal order for a Pod with a network, which need not exist yet, and what rules a seal out.
func (c Cluster) inspectNetwork(ctx context.Context, reader client.Reader, pod *corev1.Pod) (*wire.SealOrder, wire.Stop, error) {
	var policies networkingv1.NetworkPolicyList
	if err := reader.List(ctx, &policies, client.InNamespace(pod.Namespace)); err != nil {
		return nil, wire.Stop{}, err
	}
	opening := c.Settings.Opening(pod, policies.Items)
	// For a Pod that is yet to be created, Toolcell's own policies are put right first.
	if pod.UID != "" {
		opening = cmp.Or(opening, c.Settings.Exposure(pod, policies.Items, c.Clock.Now()))
	}
	if opening != "" {
		return nil, wire.Stop{Cause: wire.Unsealed, Detail: opening}, nil
	}
	proxy, err := c.proxyService(ctx)
	if err != nil || proxy == nil {
		return nil, wire.Stop{Cause: wire.NoProxy, Detail: "it is not installed"}, err
	}
	return c.Settings.SealOrder(pod, proxy.Spec.ClusterIP), wire.Stop{}, nil
}

func (r *ExecutionReconciler) observeNetwork(ctx context.Context, o *observed) (err error) {
	if o.plan.Network == nil {
		return nil
	}
	pod, reader := o.pod, client.Reader(r.Client)
	// Before the commit, a Pod that was exposed is replaced like one that is outdated.
	if pod == nil || o.outdated || (!o.committed() && pod.Annotations[sandboxpod.ExposedKey] != "") {
		pod = r.Settings.ColdPod(o.execution, o.plan)
	}
	if o.view.End != nil || (o.view.Seal.Sealed && !o.committed()) {
		reader = r.Live // The result or the commit is next.
	}
	if o.seal, o.opening, err = r.inspectNetwork(ctx, reader, pod); err == nil && o.opening.Cause == wire.Unsealed {
		// Nothing is refused for a policy that was deleted a moment ago.
		o.seal, o.opening, err = r.inspectNetwork(ctx, r.Live, pod)
	}
	if err != nil || !o.committed() || o.pod == nil {
		return err
	}
	return r.observeExposedMark(ctx, o)
}

// observeExposedMark reads the Pod after the policies, since it is marked before they are restored. So a result cannot
// miss both signs.
func (r *ExecutionReconciler) observeExposedMark(ctx context.Context, o *observed) error {
	pod := o.pod
	if o.view.End != nil {
		live, err := find[corev1.Pod](ctx, r.Live, client.ObjectKeyFromObject(pod))
		if err != nil {
			return err
		}
		pod = cmp.Or(live, pod)
	}
	if how := pod.Annotations[sandboxpod.ExposedKey]; how != "" {
		o.opening = wire.Stop{Cause: wire.Unsealed, Detail: how}
	}
	return nil
}

// addGrant signs what a job that is about to be sent may reach.
func (r *ExecutionReconciler) addGrant(o *observed, job *wire.Job) (err error) {
	if job == nil || job.Network == nil {
		return nil
	}
	job.Network.Grant, err = r.keys.sign(grant.Grant{
		UID:          string(o.execution.UID),
		Execution:    o.key.String(),
		Hosts:        o.plan.Network.Hosts,
		PrivateCIDRs: o.plan.Network.PrivateCIDRs,
		Expires:      r.Clock.Now().Add(o.plan.Timeout() + grantSlack),
	})
	return err
}
