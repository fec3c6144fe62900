package controllers

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/internal/manager/plan"
)

// +kubebuilder:rbac:groups="",resources=limitranges;resourcequotas,verbs=list;watch

// boundsOf reads from the cache, since the API server enforces the bounds whatever the plan made of them.
func (c Cluster) boundsOf(ctx context.Context, namespace string) (plan.Bounds, error) {
	var ranges corev1.LimitRangeList
	var quotas corev1.ResourceQuotaList
	err := errors.Join(c.Client.List(ctx, &ranges, client.InNamespace(namespace)), c.Client.List(ctx, &quotas, client.InNamespace(namespace)))
	return plan.Bounds{LimitRanges: ranges.Items, Quotas: quotas.Items}, err
}
