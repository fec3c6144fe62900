package controllers

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/toolcell/toolcell/api/v1alpha1"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

// The cache's indexes.
const (
	// byExecution finds Pods by the name of their execution.
	byExecution = "execution"
	// byPool finds the Pods that no execution has claimed, by the name of their Tool.
	byPool = "pool"
	// byNeed finds the executions that have yet to start, by the things that they depend on.
	byNeed = "need"
)

func indexByExecution(object client.Object) []string {
	if name, _ := sandboxpod.Execution(object); name != "" {
		return []string{name}
	}
	return nil
}

func indexByPool(object client.Object) []string {
	if name := object.GetAnnotations()[sandboxpod.ToolKey]; name != "" && indexByExecution(object) == nil {
		return []string{name}
	}
	return nil
}

func indexByNeed(object client.Object) (needs []string) {
	execution := object.(*v1alpha1.ToolExecution)
	if phase := execution.Status.Phase; phase != "" && phase != v1alpha1.PhasePending {
		return nil
	}
	needs = []string{"policies"}
	if ref := execution.Spec.ToolRef; ref != nil {
		needs = append(needs, "tool/"+ref.Name)
	}
	for _, from := range execution.Spec.Call.FilesFrom {
		needs = append(needs, "execution/"+from.Execution)
	}
	return needs
}

func options() controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: 16,
		// An agent is waiting, so the back-off after an error stays short, and no bucket is shared between objects.
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](10*time.Millisecond, 3*time.Second),
		// Filling the cache reads every stored result once.
		CacheSyncTimeout:      15 * time.Minute,
		ReconciliationTimeout: time.Minute,
		// A standby keeps its cache filled, to take over at once.
		EnableWarmup: new(true),
	}
}

// SetupWithManager registers the reconciler, its indexes and its watches.
func (r *ExecutionReconciler) SetupWithManager(ctx context.Context, manager ctrl.Manager) error {
	if err := errors.Join(
		manager.GetFieldIndexer().IndexField(ctx, &corev1.Pod{}, byExecution, indexByExecution),
		manager.GetFieldIndexer().IndexField(ctx, &corev1.Pod{}, byPool, indexByPool),
		manager.GetFieldIndexer().IndexField(ctx, &v1alpha1.ToolExecution{}, byNeed, indexByNeed),
	); err != nil {
		return err
	}
	needingPolicies := func(ctx context.Context, namespace string) []ctrl.Request {
		return r.needing(ctx, namespace, "policies")
	}
	return r.watchPolicies(ctrl.NewControllerManagedBy(manager), needingPolicies).
		For(&v1alpha1.ToolExecution{}).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(executionOfPod)).
		Watches(&v1alpha1.ToolExecution{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, source client.Object) []ctrl.Request {
			return r.needing(ctx, source.GetNamespace(), "execution/"+source.GetName())
		})).
		Watches(&networkingv1.NetworkPolicy{}, handler.EnqueueRequestsFromMapFunc(r.networkedBeside)).
		Watches(&v1alpha1.Tool{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, tool client.Object) []ctrl.Request {
			return r.needing(ctx, tool.GetNamespace(), "tool/"+tool.GetName())
		}), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(&r.waker).
		WithOptions(options()).
		Complete(r)
}

func executionOfPod(_ context.Context, pod client.Object) (requests []ctrl.Request) {
	for _, name := range indexByExecution(pod) {
		requests = append(requests, ctrl.Request{NamespacedName: types.NamespacedName{Namespace: pod.GetNamespace(), Name: name}})
	}
	return requests
}

// networkedBeside finds the executions whose Pods a NetworkPolicy could open.
func (r *ExecutionReconciler) networkedBeside(ctx context.Context, policy client.Object) (requests []ctrl.Request) {
	var pods corev1.PodList
	if err := r.Client.List(ctx, &pods, client.InNamespace(policy.GetNamespace()), client.MatchingLabels{sandboxpod.Label: sandboxpod.Proxied}); err != nil {
		log.FromContext(ctx).Error(err, "cannot list the Pods that have a network")
	}
	for i := range pods.Items {
		requests = append(requests, executionOfPod(ctx, &pods.Items[i])...)
	}
	return requests
}

func (r *ExecutionReconciler) needing(ctx context.Context, namespace, need string) (requests []ctrl.Request) {
	var executions v1alpha1.ToolExecutionList
	if err := r.Client.List(ctx, &executions, client.InNamespace(namespace), client.MatchingFields{byNeed: need}, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "cannot list the executions that wait", "for", need)
	}
	for i := range executions.Items {
		requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&executions.Items[i])})
	}
	return requests
}

// SetupWithManager registers the reconciler and its watches.
func (r *ToolReconciler) SetupWithManager(manager ctrl.Manager) error {
	return r.watchPolicies(ctrl.NewControllerManagedBy(manager), r.toolsIn).
		For(&v1alpha1.Tool{}).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(r.toolOfPod)).
		Watches(&networkingv1.NetworkPolicy{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, policy client.Object) []ctrl.Request {
			return r.toolsIn(ctx, policy.GetNamespace())
		})).
		Watches(&corev1.Service{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []ctrl.Request {
			return r.toolsIn(ctx, corev1.NamespaceAll)
		})).
		WatchesRawSource(&r.waker).
		WithOptions(options()).
		Complete(r)
}

func (r *ToolReconciler) toolOfPod(_ context.Context, pod client.Object) []ctrl.Request {
	tool := types.NamespacedName{Namespace: pod.GetNamespace(), Name: pod.GetAnnotations()[sandboxpod.ToolKey]}
	if tool.Name == "" {
		return nil
	}
	r.pools.Saw(tool, pod.GetName())
	return []ctrl.Request{{NamespacedName: tool}}
}

func (r *ToolReconciler) toolsIn(ctx context.Context, namespace string) (requests []ctrl.Request) {
	var tools v1alpha1.ToolList
	if err := r.Client.List(ctx, &tools, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "cannot list the Tools")
	}
	for i := range tools.Items {
		requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&tools.Items[i])})
	}
	return requests
}

// watchPolicies reconciles what is in a namespace, or in all, when the policies that select it or its bounds may have changed.
func (c Cluster) watchPolicies(b *builder.Builder, within func(ctx context.Context, namespace string) []ctrl.Request) *builder.Builder {
	beside := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, bound client.Object) []ctrl.Request {
		return within(ctx, bound.GetNamespace())
	})
	// A quota's status changes with every Pod.
	hardChanged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return !equality.Semantic.DeepEqual(e.ObjectOld.(*corev1.ResourceQuota).Spec.Hard, e.ObjectNew.(*corev1.ResourceQuota).Spec.Hard)
	}}
	return b.
		Watches(&corev1.LimitRange{}, beside).
		Watches(&corev1.ResourceQuota{}, beside, builder.WithPredicates(hardChanged)).
		Watches(&v1alpha1.ToolPolicy{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []ctrl.Request {
			return within(ctx, corev1.NamespaceAll)
		})).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, namespace client.Object) []ctrl.Request {
			if len(c.Namespaces) > 0 && !slices.Contains(c.Namespaces, namespace.GetName()) {
				return nil
			}
			return within(ctx, namespace.GetName())
		}), builder.WithPredicates(predicate.LabelChangedPredicate{}))
}

// SetupWithManager registers the reconciler and its watches. The cache holds one object of each kind.
func (k *Keys) SetupWithManager(manager ctrl.Manager) error {
	one := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{{}} })
	return ctrl.NewControllerManagedBy(manager).Named("keys").
		Watches(&corev1.Service{}, one).Watches(&corev1.Secret{}, one).Watches(&corev1.ConfigMap{}, one).
		WithOptions(options()).
		Complete(k)
}

// SetupWithManager registers the reconciler and its watches. A new leader sees each Pod as new, and so finds the
// policies that were deleted while there was none.
func (r *PolicyRestorer) SetupWithManager(manager ctrl.Manager) error {
	own := predicate.NewPredicateFuncs(func(policy client.Object) bool {
		return r.Settings.OwnPolicy(policy.GetNamespace(), policy.GetName()) != nil
	})
	onlyNew := predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }, DeleteFunc: func(event.DeleteEvent) bool { return false }}
	return ctrl.NewControllerManagedBy(manager).
		For(&networkingv1.NetworkPolicy{}, builder.WithPredicates(own)).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, pod client.Object) (requests []ctrl.Request) {
			for _, policy := range r.Settings.Policies(pod.(*corev1.Pod)) {
				requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(policy)})
			}
			return requests
		}), builder.WithPredicates(onlyNew)).
		WithOptions(options()).
		Complete(r)
}
