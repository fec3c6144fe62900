package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/pool"
	"github.com/toolcell/toolcell/internal/manager/result"
)

// commitTime is how long a Tool's status waits after a claim. Its write then falls while the tool runs, and not
// beside the commit that the call is waiting for.
const commitTime = 22 * time.Millisecond

// ToolReconciler keeps each Tool's pool, and says in its status whether it can be called.
type ToolReconciler struct {
	Cluster
	waker waker
}

// +kubebuilder:rbac:groups=toolcell.dev,resources=tools,verbs=get;list;watch
// +kubebuilder:rbac:groups=toolcell.dev,resources=tools/status,verbs=update

// Reconcile plans a call of the Tool, tends its pool, and reports what would refuse a call.
func (r *ToolReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	key := request.NamespacedName
	tool, err := find[v1alpha1.Tool](ctx, r.Client, key)
	if err != nil {
		return ctrl.Result{}, err
	}
	if tool == nil || tool.DeletionTimestamp != nil {
		defer r.pools.Forget(key)
		_, err := r.pools.Tend(ctx, key, nil, pool.Goal{})
		return retryConflict(err)
	}

	goal, problem, err := r.goal(ctx, tool)
	if err != nil {
		return ctrl.Result{}, err
	}
	state, err := r.pools.Tend(ctx, key, tool, goal)
	if err := errors.Join(err, r.link(ctx, key, state.Pods)); err != nil {
		return retryConflict(err)
	}
	if committed := state.Claimed.Add(commitTime); r.Clock.Now().Before(committed) {
		return r.requeueAt(committed), nil
	}
	if status := toolStatus(tool, problem, state); !equality.Semantic.DeepEqual(status, tool.Status) {
		tool.Status = status
		if err := r.Client.Status().Update(ctx, tool); err != nil {
			return retryConflict(err)
		}
	}
	return r.requeueAt(state.Again), nil
}

// goal is what the Tool's pool should hold, and what is wrong with the Tool, if anything.
func (r *ToolReconciler) goal(ctx context.Context, tool *v1alpha1.Tool) (pool.Goal, *plan.Failure, error) {
	if refusal := r.refuseOwnNamespace(tool.Namespace); refusal != nil {
		return pool.Goal{}, refusal, nil
	}
	policies, err := policiesOf(ctx, r.Client, tool.Namespace)
	if err != nil {
		return pool.Goal{}, nil, err
	}
	bounds, err := r.boundsOf(ctx, tool.Namespace)
	if err != nil {
		return pool.Goal{}, nil, err
	}
	p, refusal := plan.ForTool(tool, policies)
	if refusal == nil {
		refusal = p.Fit(bounds, policies)
	}
	if refusal != nil {
		return pool.Goal{}, refusal, nil
	}
	if p.Network != nil {
		if _, opening, err := r.inspectNetwork(ctx, r.Client, r.Settings.WarmPod(tool, p)); err != nil || opening.Cause != "" {
			return pool.Goal{}, result.NetworkFailure(opening), err
		}
	}
	size, capped := policies.Warm(tool.Spec.Warm)
	return pool.Goal{Settings: r.Settings, Plan: p, Size: size}, capped, nil
}

// link attaches to the pool's Pods ahead of their calls, and has them check their seals.
func (r *ToolReconciler) link(ctx context.Context, key types.NamespacedName, pods []*corev1.Pod) error {
	if len(pods) == 0 {
		return nil
	}
	proxy, err := r.proxyService(ctx)
	if err != nil {
		return err
	}
	proxyIP := cmp.Or(proxy, &corev1.Service{}).Spec.ClusterIP
	for _, pod := range pods {
		if sandboxpod.Diagnose(pod) == nil {
			r.Links.Follow(pod, link.Want{Idle: func() { r.waker.wake(key) }, Seal: r.Settings.SealOrder(pod, proxyIP)})
		}
	}
	return nil
}

func toolStatus(tool *v1alpha1.Tool, problem *plan.Failure, state pool.State) v1alpha1.ToolStatus {
	status := *tool.Status.DeepCopy()
	status.ObservedGeneration, status.WarmReady = tool.Generation, int32(state.Ready)
	status.Selector = sandboxpod.ToolLabel + "=" + string(tool.UID)
	set := func(kind string, unless *plan.Failure, message string) {
		c := metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: kind, Message: message, ObservedGeneration: tool.Generation}
		if unless != nil {
			c.Status, c.Reason, c.Message = metav1.ConditionFalse, string(unless.Reason), result.Message(unless.Message)
		}
		meta.SetStatusCondition(&status.Conditions, c)
	}

	if state.Ready == 0 {
		problem = cmp.Or(problem, state.Failure)
	}
	set(v1alpha1.ConditionReady, problem, "the Tool can be called")
	switch warm := tool.Spec.Warm; {
	case warm == 0:
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionWarm)
	case status.WarmReady >= warm:
		set(v1alpha1.ConditionWarm, nil, "the pool is full")
	default:
		filling := &plan.Failure{Reason: v1alpha1.ReasonStarting, Message: fmt.Sprintf("%d of %d Pods are ready", state.Ready, warm)}
		set(v1alpha1.ConditionWarm, cmp.Or(problem, state.Failure, state.Stuck, filling), "")
	}
	return status
}
