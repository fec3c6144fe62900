package pod

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// NotWaiting says why a tool that starts ahead of its call does not wait for one. readiness is nil until its runner has
// had the order.
func NotWaiting(pod *corev1.Pod, p *plan.Plan, readiness *wire.Readiness) *Obstacle {
	switch {
	case !p.StartsAhead() || (readiness != nil && readiness.Ready):
		return nil
	case readiness == nil:
		return Starting(pod)
	case readiness.Cause != "":
		return Hopeless(result.PrestartFailure(p, *readiness))
	case p.Kernel != nil:
		return Waiting(v1alpha1.ReasonStarting, "waiting for the kernel in Pod %s to preload its modules", pod.Name)
	}
	return Waiting(v1alpha1.ReasonStarting, "waiting for the prestarted process in Pod %s to read stdin", pod.Name)
}
