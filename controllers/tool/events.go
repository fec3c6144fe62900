package tool

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/binding"
	"github.com/toolcell/toolcell/internal/manager/rules"
)

// Saw wakes the Tools that a change in the cache concerns. before is nil for a creation, and after for a deletion.
func (r *Reconciler) Saw(ctx context.Context, before, after client.Object) {
	if namespace, changed := rules.Changed(before, after); changed {
		r.wakeAllIn(ctx, namespace)
	}
	switch object := cmp.Or(after, before).(type) {
	case *v1alpha1.Tool:
		r.Wake(client.ObjectKeyFromObject(object))
	case *corev1.Pod:
		if name := binding.OwnersOf(object).Tool; name != "" {
			r.Wake(types.NamespacedName{Namespace: object.Namespace, Name: name})
		}
	case *corev1.ResourceQuota:
		if rules.MadeRoom(before, after) {
			r.wakeAllIn(ctx, object.Namespace)
		}
	case *networkingv1.NetworkPolicy:
		if rules.ChangedNetwork(before, after) {
			r.wakeAllIn(ctx, object.Namespace)
		}
	case *corev1.Service, *corev1.Secret:
		// A Tool with a network needs the proxy's Service and the signing keys, and one with routes their Secrets.
		r.wakeAllIn(ctx, corev1.NamespaceAll)
	}
}

func (r *Reconciler) wakeAllIn(ctx context.Context, namespace string) {
	var tools v1alpha1.ToolList
	if err := r.Client.List(ctx, &tools, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "cannot list the Tools")
	}
	for i := range tools.Items {
		r.Wake(client.ObjectKeyFromObject(&tools.Items[i]))
	}
}
