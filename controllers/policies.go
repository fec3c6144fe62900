package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
)

// +kubebuilder:rbac:groups=toolcell.dev,resources=toolpolicies,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch

func policiesOf(ctx context.Context, reader client.Reader, name string) (plan.Policies, error) {
	var all v1alpha1.ToolPolicyList
	if err := reader.List(ctx, &all); err != nil || len(all.Items) == 0 {
		return nil, err
	}
	var namespace corev1.Namespace
	if err := reader.Get(ctx, client.ObjectKey{Name: name}, &namespace); err != nil {
		return nil, err
	}
	return plan.Selecting(all.Items, namespace.Labels), nil
}

// refuseOwnNamespace keeps tools away from the manager's Secrets.
func (c Cluster) refuseOwnNamespace(namespace string) *plan.Failure {
	if namespace != c.Settings.Namespace {
		return nil
	}
	return plan.Fail(v1alpha1.ReasonPolicyDenied, "nothing runs in %s, Toolcell's own namespace; use another", namespace)
}
