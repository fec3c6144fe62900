package session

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
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/queue"
	"github.com/toolcell/toolcell/internal/manager/rules"
	"github.com/toolcell/toolcell/internal/manager/start"
)

// Saw wakes the sessions that a change in the cache concerns. before is nil for a creation, and after for a deletion.
func (r *Reconciler) Saw(ctx context.Context, before, after client.Object) {
	if namespace, changed := rules.Changed(before, after); changed {
		r.wakeUnendedIn(ctx, namespace)
	}
	isNew := before == nil || (after != nil && before.GetUID() != after.GetUID())
	switch object := cmp.Or(after, before).(type) {
	case *v1alpha1.ToolSession:
		key := client.ObjectKeyFromObject(object)
		if after == nil || !awaitsCommit(object) {
			// A standby reconciles nothing, so this is all that frees its places in line.
			r.Queue.Withdraw(queue.SessionKey(key))
		} else if isNew {
			r.Queue.Arrive(start.TicketOf(object))
		}
		r.Wake(key)
	case *v1alpha1.ToolExecution:
		// The end of a call changes the count, and may be all that an ended session waits for.
		if call, _ := before.(*v1alpha1.ToolExecution); call != nil && call.Spec.SessionRef != nil && (after == nil || isNew || object.Status.Finished()) {
			r.Wake(types.NamespacedName{Namespace: call.Namespace, Name: call.Spec.SessionRef.Name})
		}
	case *v1alpha1.Tool:
		if isNew || after == nil || before.GetGeneration() != after.GetGeneration() {
			r.wakeUnendedIn(ctx, object.Namespace)
		}
	case *corev1.Pod:
		r.WakeFor(binding.OwnersOf(object))
	case *networkingv1.NetworkPolicy:
		if rules.ChangedNetwork(before, after) {
			r.wakeUnendedIn(ctx, object.Namespace)
		}
	case *corev1.Secret:
		// A renewal may have been waiting for the signing keys, and a start for the credential of a route.
		r.wakeUnendedIn(ctx, corev1.NamespaceAll)
	}
}

// WakeFor wakes the session that has a Pod, if one does.
func (r *Reconciler) WakeFor(pod binding.Owners) {
	if key, ok := pod.HolderKey(sandboxpod.SessionKind); ok {
		r.Wake(key)
	}
}

func (r *Reconciler) wakeUnendedIn(ctx context.Context, namespace string) {
	var list v1alpha1.ToolSessionList
	if err := r.Client.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "cannot list the sessions")
	}
	for i := range list.Items {
		if session := &list.Items[i]; !session.Status.Finished() {
			r.Wake(client.ObjectKeyFromObject(session))
		}
	}
}

// RestoreQueue puts the sessions back in the queue before a new leader's first decision, so that maxSessions holds across
// a restart.
func (r *Reconciler) RestoreQueue(ctx context.Context) error {
	var list v1alpha1.ToolSessionList
	if err := r.Client.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var stored []start.Stored
	for i := range list.Items {
		session := &list.Items[i]
		stored = append(stored, start.Stored{Holder: session, AwaitsCommit: awaitsCommit(session), Admitted: session.Status.AdmissionTime != nil})
	}
	r.Restore(sandboxpod.SessionKind, stored)
	return nil
}
