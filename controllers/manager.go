package controllers

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	runtimemanager "sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/controllers/execution"
)

// What the shared parts read and write. Each controller states its own needs beside its code.
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=pods/attach;pods/exec,verbs=get;create
// +kubebuilder:rbac:groups="",resources=pods/log,verbs=get
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,verbs=list;watch;create;update
// +kubebuilder:rbac:groups=toolcell.dev,resources=toolpolicies,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=limitranges;resourcequotas,verbs=list;watch
// +kubebuilder:rbac:namespace=toolcell-system,groups="",resources=services,verbs=list;watch

// Watched has an empty object of each kind whose changes a Set must see.
func Watched() []client.Object {
	return []client.Object{
		&v1alpha1.ToolExecution{}, &v1alpha1.ToolSession{}, &v1alpha1.Tool{}, &v1alpha1.ToolPolicy{}, &corev1.Pod{}, &networkingv1.NetworkPolicy{},
		&corev1.Namespace{}, &corev1.LimitRange{}, &corev1.ResourceQuota{}, &corev1.Service{}, &corev1.Secret{}, &corev1.ConfigMap{},
	}
}

// AddToManager makes a Set, and has the manager feed it the cache's changes and run its controllers. A standby fills its
// cache too, to take over at once.
func AddToManager(ctx context.Context, manager ctrl.Manager, config Config) error {
	queues := map[Controller]priorityqueue.PriorityQueue[ctrl.Request]{}
	set := NewSet(ctx, config, func(name Controller, key types.NamespacedName, urgent bool) {
		queues[name].AddWithOpts(priorityqueue.AddOpts{Priority: priority(urgent)}, ctrl.Request{NamespacedName: key})
	})
	for _, name := range []Controller{Executions, Sessions, Tools, NetworkPolicies, Keys, StoreKey, Sweep} {
		queues[name] = priorityqueue.New(string(name), func(o *priorityqueue.Opts[ctrl.Request]) {
			// An agent is waiting, so the back-off after an error stays short, and no bucket is shared between objects.
			o.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](10*time.Millisecond, 3*time.Second)
		})
		if err := addController(manager, set, name, queues[name]); err != nil {
			return err
		}
	}

	if err := manager.GetFieldIndexer().IndexField(ctx, &v1alpha1.ToolExecution{}, execution.ByDependency, execution.Dependencies); err != nil {
		return err
	}
	for _, kind := range Watched() {
		informer, err := manager.GetCache().GetInformer(ctx, kind)
		if err != nil {
			return err
		}
		if _, err := informer.AddEventHandler(passChanges(ctx, set)); err != nil {
			return err
		}
	}
	// This runs once the cache is filled and the election is won.
	return manager.Add(runtimemanager.RunnableFunc(set.Lead))
}

func priority(urgent bool) *int {
	if urgent {
		return new(0)
	}
	return new(handler.LowPriority)
}

func addController(manager ctrl.Manager, set *Set, name Controller, work priorityqueue.PriorityQueue[ctrl.Request]) error {
	logger := manager.GetLogger().WithValues("controller", string(name))
	_, err := controller.New(string(name), manager, controller.Options{
		MaxConcurrentReconciles: 16,
		ReconciliationTimeout:   time.Minute,
		NewQueue: func(string, workqueue.TypedRateLimiter[ctrl.Request]) workqueue.TypedRateLimitingInterface[ctrl.Request] {
			return work
		},
		LogConstructor: func(request *ctrl.Request) logr.Logger {
			if request == nil {
				return logger
			}
			return logger.WithValues("namespace", request.Namespace, "name", request.Name)
		},
		Reconciler: reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
			again, err := set.Reconcile(ctx, name, request.NamespacedName)
			result := ctrl.Result{Priority: priority(set.Urgent(ctx, name, request.NamespacedName))}
			switch {
			case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
				// Someone else wrote first, which is no news. The watch will bring their version.
				result.RequeueAfter, err = time.Second, nil
			case err == nil && !again.IsZero():
				result.RequeueAfter = max(time.Until(again), time.Millisecond)
			}
			return result, err
		}),
	})
	return err
}

func passChanges(ctx context.Context, set *Set) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { set.Saw(ctx, nil, object.(client.Object)) },
		UpdateFunc: func(before, after any) { set.Saw(ctx, before.(client.Object), after.(client.Object)) },
		DeleteFunc: func(object any) {
			if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			if last, ok := object.(client.Object); ok {
				set.Saw(ctx, last, nil)
			}
		},
	}
}
