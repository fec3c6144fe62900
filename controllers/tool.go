package controllers

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/plan"
	"github.com/toolcell/toolcell/internal/result"
)

// ToolReconciler says in each Tool's status whether it can be called.
type ToolReconciler struct{ Cluster }

// +kubebuilder:rbac:groups=toolcell.dev,resources=tools,verbs=get;list;watch
// +kubebuilder:rbac:groups=toolcell.dev,resources=tools/status,verbs=update

// Reconcile plans a call of the Tool, and reports what would refuse it.
func (r *ToolReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	tool, err := find[v1alpha1.Tool](ctx, r.Client, request.NamespacedName)
	if err != nil || tool == nil {
		return ctrl.Result{}, err
	}
	policies, err := policiesOf(ctx, r.Client, tool.Namespace)
	if err != nil {
		return ctrl.Result{}, err
	}
	problem := r.refuseOwnNamespace(tool.Namespace)
	if problem == nil {
		_, problem = plan.ForTool(tool, policies)
	}
	if problem == nil {
		_, problem = policies.Warm(tool.Spec.Warm)
	}
	return retryConflict(r.writeStatus(ctx, tool, problem))
}

func (r *ToolReconciler) writeStatus(ctx context.Context, tool *v1alpha1.Tool, problem *plan.Failure) error {
	before := tool.Status.DeepCopy()
	ready := metav1.Condition{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Ready", Message: "the Tool can be called",
		ObservedGeneration: tool.Generation,
	}
	if problem != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, string(problem.Reason), result.Message(problem.Message)
	}
	meta.SetStatusCondition(&tool.Status.Conditions, ready)
	tool.Status.ObservedGeneration = tool.Generation
	if equality.Semantic.DeepEqual(before, &tool.Status) {
		return nil
	}
	return r.Client.Status().Update(ctx, tool)
}
