package execution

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
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/rules"
	"github.com/toolcell/toolcell/internal/manager/start"
)

// ByDependency is the cache's index of the executions that are not committed yet, by what their plans depend on. It
// has each call of a session under that session until the call has finished.
const ByDependency = "dependency"

const onPolicies = "policies"

func onTool(name string) string      { return "tool/" + name }
func onSession(name string) string   { return "session/" + name }
func onExecution(name string) string { return "execution/" + name }

// Dependencies are an execution's values in that index.
func Dependencies(object client.Object) []string {
	execution := object.(*v1alpha1.ToolExecution)
	var dependencies []string
	if session := sessionOf(execution); session != "" && !execution.Status.Finished() {
		dependencies = append(dependencies, onSession(session))
	}
	if !isPending(execution) {
		return dependencies
	}
	dependencies = append(dependencies, onPolicies)
	if tool := toolOf(execution); tool != "" && sessionOf(execution) == "" {
		dependencies = append(dependencies, onTool(tool))
	}
	for _, from := range execution.Spec.Call.FilesFrom {
		dependencies = append(dependencies, onExecution(from.Execution))
	}
	return dependencies
}

// Saw wakes the executions that a change in the cache concerns. before is nil for a creation, and after for a deletion.
func (r *Reconciler) Saw(ctx context.Context, before, after client.Object) {
	if namespace, changed := rules.Changed(before, after); changed {
		r.wakeDependents(ctx, namespace, onPolicies)
	}
	switch object := cmp.Or(after, before).(type) {
	case *v1alpha1.ToolExecution:
		r.sawExecution(ctx, before, after)
	case *v1alpha1.Tool:
		if before == nil || after == nil || before.GetGeneration() != after.GetGeneration() || before.GetUID() != after.GetUID() {
			r.wakeDependents(ctx, object.Namespace, onTool(object.Name))
		}
	case *v1alpha1.ToolSession:
		if old, _ := before.(*v1alpha1.ToolSession); old == nil || after == nil || old.UID != object.UID ||
			old.Status.Phase != object.Status.Phase || plan.IsClosing(old) != plan.IsClosing(object) {
			r.wakeDependents(ctx, object.Namespace, onSession(object.Name))
		}
	case *corev1.Pod:
		r.WakeFor(ctx, binding.OwnersOf(object))
	case *corev1.ResourceQuota:
		if rules.MadeRoom(before, after) {
			r.Queue.RoomAppeared(object.Namespace)
		}
	case *networkingv1.NetworkPolicy:
		if rules.ChangedNetwork(before, after) {
			for _, kind := range []string{sandboxpod.ExecutionKind, sandboxpod.SessionKind} {
				for _, name := range r.Pods.Holders(object.Namespace, kind) {
					r.WakeFor(ctx, binding.Owners{Namespace: object.Namespace, Holder: sandboxpod.HolderName{Kind: kind, Name: name}})
				}
			}
		}
	}
}

// WakeFor wakes the execution that has a Pod, or the calls of the session that has it.
func (r *Reconciler) WakeFor(ctx context.Context, pod binding.Owners) {
	if key, ok := pod.HolderKey(sandboxpod.ExecutionKind); ok {
		r.Wake(key)
	} else if key, ok := pod.HolderKey(sandboxpod.SessionKind); ok {
		r.wakeDependents(ctx, key.Namespace, onSession(key.Name))
	}
}

func (r *Reconciler) sawExecution(ctx context.Context, before, after client.Object) {
	execution := cmp.Or(after, before).(*v1alpha1.ToolExecution)
	key, isNew := client.ObjectKeyFromObject(execution), before == nil || before.GetUID() != execution.UID
	switch {
	case after == nil || !isPending(execution) || sessionOf(execution) != "":
		// A standby reconciles nothing, so this is all that frees its places in line.
		r.Queue.Withdraw(key)
	case isNew:
		r.Queue.Arrive(start.TicketOf(execution))
	}
	if before != nil && (after == nil || isNew) {
		r.Transfers.Deleted(key.Namespace, before.GetUID())
	}
	r.Wake(key)
	if after == nil || isNew || execution.Status.Finished() {
		r.wakeDependents(ctx, key.Namespace, onExecution(key.Name))
		// What the cache keeps of a finished call does not name its session.
		if old, _ := before.(*v1alpha1.ToolExecution); old != nil && sessionOf(old) != "" {
			r.wakeNextInLine(ctx, types.NamespacedName{Namespace: key.Namespace, Name: sessionOf(old)})
		}
	}
}

func (r *Reconciler) wakeDependents(ctx context.Context, namespace, dependency string) {
	var executions v1alpha1.ToolExecutionList
	if err := r.Client.List(ctx, &executions, client.InNamespace(namespace), client.MatchingFields{ByDependency: dependency}, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "cannot list the executions that wait", "for", dependency)
	}
	for i := range executions.Items {
		r.Wake(client.ObjectKeyFromObject(&executions.Items[i]))
	}
}
