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
	set := func(kind string, unless *plan.Failure, message string) {
		c := metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: kind, Message: message, ObservedGeneration: s.tool.Generation}
		if unless != nil {
			c.Status, c.Reason, c.Message = metav1.ConditionFalse, string(unless.Reason), result.Message(unless.Message)
		}
		meta.SetStatusCondition(&status.Conditions, c)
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
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: v1alpha1.ConditionReady, Status: metav1.ConditionUnknown, ObservedGeneration: s.tool.Generation,
			Reason: string(checking.Reason), Message: result.Message(checking.Message),
		})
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
