package tool

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/pool"
	"github.com/toolcell/toolcell/internal/manager/result"
)

// statusOf puts in Ready what would refuse every call, and in Warm what keeps the pool from being full.
func statusOf(s snapshot, state pool.Decision) v1alpha1.ToolStatus {
	status := *s.tool.Status.DeepCopy()
	status.ObservedGeneration, status.WarmReady = s.tool.Generation, int32(s.warmReady(state))
	status.Selector = sandboxpod.ToolLabel + "=" + string(s.tool.UID)
	status.Routes = nil
	for _, route := range s.routes {
		status.Routes = append(status.Routes, v1alpha1.RouteStatus{Name: route.Name, URL: route.URL, Methods: route.Methods, Authenticated: route.Source != nil})
	}
	put := func(kind string, is metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: is, Reason: reason, Message: result.Message(message), ObservedGeneration: s.tool.Generation,
		})
	}
	set := func(kind string, unless *plan.Failure, message string) {
		if unless != nil {
			put(kind, metav1.ConditionFalse, string(unless.Reason), unless.Message)
		} else {
			put(kind, metav1.ConditionTrue, kind, message)
		}
	}

	refusal := s.refusal
	if state.Ready == 0 {
		// A call's own Pod would fail as the pool's do.
		refusal = cmp.Or(refusal, state.Failure)
	}
	if s.unchecked && state.Ready > 0 {
		status.CheckedRevision = s.goal.Plan.Shape.Revision
	}
	if s.unchecked && state.Ready == 0 && refusal == nil {
		checking := cmp.Or(state.Stuck, plan.Fail(v1alpha1.ReasonStarting, "waiting for a first Pod to show that the tool starts; calls need not wait for it"))
		put(v1alpha1.ConditionReady, metav1.ConditionUnknown, string(checking.Reason), checking.Message)
	} else {
		set(v1alpha1.ConditionReady, refusal, "the Tool can be called")
	}
	switch warm := s.tool.Spec.Warm; {
	case warm == 0:
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionWarm)
	case status.WarmReady >= warm:
		set(v1alpha1.ConditionWarm, nil, "the pool is full")
	default:
		filling := &plan.Failure{Reason: v1alpha1.ReasonStarting, Message: fmt.Sprintf("%d of %d Pods are ready", state.Ready, warm)}
		set(v1alpha1.ConditionWarm, cmp.Or(refusal, s.overMaxWarm, state.Failure, state.Stuck, filling), "")
	}
	return status
}
