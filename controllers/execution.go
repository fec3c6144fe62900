package controllers

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/internal/manager/link"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/pool"
	"github.com/toolcell/toolcell/internal/manager/queue"
	"github.com/toolcell/toolcell/internal/manager/telemetry"
)

// Links is what a reconciler needs of package link.
type Links interface {
	Follow(*corev1.Pod, link.Want)
	View(types.UID) link.View
	Close(types.UID)
}

// Cluster is what the reconcilers share.
type Cluster struct {
	// Client reads from the cache, and Live from the API server.
	Client    client.Client
	Live      client.Reader
	Links     Links
	Clock     clock.PassiveClock
	Settings  sandboxpod.Settings
	Telemetry *telemetry.Telemetry
	// Namespaces are those that the manager serves, or empty for all.
	Namespaces []string

	pools *pool.Pools
}

// WithPools returns the cluster with empty pools, which the reconcilers made from it share.
func (c Cluster) WithPools() Cluster {
	c.pools = pool.New(warmPods{c}, c.Clock)
	return c
}

// ExecutionReconciler takes each ToolExecution from its creation to its deletion.
type ExecutionReconciler struct {
	Cluster
	keys     *Keys
	recorder events.EventRecorder
	queue    *queue.Queue
	waker    waker
	memory   memory
	// spawn starts a goroutine. The simulation runs it in place, to stay repeatable.
	spawn func(func())

	restoring sync.Mutex
	restored  bool
}

// NewExecutionReconciler returns a reconciler that lets maxStarting Pods start at once.
func NewExecutionReconciler(cluster Cluster, keys *Keys, recorder events.EventRecorder, maxStarting int) *ExecutionReconciler {
	r := &ExecutionReconciler{Cluster: cluster, keys: keys, recorder: recorder, spawn: func(f func()) { go f() }}
	r.queue = queue.New(maxStarting, r.waker.wake)
	for name, stage := range map[string]queue.Stage{"waiting": queue.Waiting, "starting": queue.Starting, "stuck": queue.Stuck, "running": queue.Running} {
		r.Telemetry.WatchQueue(name, func() int { return r.queue.Count(stage) })
	}
	return r
}

// +kubebuilder:rbac:groups=toolcell.dev,resources=toolexecutions,verbs=get;list;watch;delete
// +kubebuilder:rbac:groups=toolcell.dev,resources=toolexecutions/status,verbs=update
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=pods/attach,verbs=get;create
// +kubebuilder:rbac:groups="",resources=pods/log,verbs=get
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,verbs=list;watch;create;update
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Reconcile takes steps until the execution has to wait. It never waits on a tool itself.
func (r *ExecutionReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	if err := r.restoreQueue(ctx); err != nil {
		return ctrl.Result{}, err
	}
	o, err := r.observe(ctx, request.NamespacedName)
	for err == nil && o != nil {
		var rest *time.Time
		if rest, err = next(o, r.Clock.Now()).take(ctx, r, o); err == nil && rest != nil {
			return r.requeueAt(*rest), nil
		}
	}
	return retryConflict(err)
}

// retryConflict takes it quietly that someone else wrote first. The watch will bring their version.
func retryConflict(err error) (ctrl.Result, error) {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return ctrl.Result{RequeueAfter: time.Second}, nil
	}
	return ctrl.Result{}, err
}

func (c Cluster) requeueAt(t time.Time) ctrl.Result {
	if t.IsZero() {
		return ctrl.Result{}
	}
	return ctrl.Result{RequeueAfter: max(t.Sub(c.Clock.Now()), time.Millisecond)}
}
