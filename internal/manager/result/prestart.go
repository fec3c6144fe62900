package result

import (
	"cmp"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// PrestartFailure describes a tool that was started ahead of its call, and will not take it.
func PrestartFailure(p *plan.Plan, readiness wire.Readiness) *plan.Failure {
	if failure := setupFailure(p, readiness.Stop); failure != nil {
		return failure
	}
	why, words := cmp.Or(readiness.Detail, string(readiness.Cause)), ""
	switch {
	case readiness.LastWords == "":
	case len(p.Shape.Secrets) > 0:
		// A message is shown to models, and to whoever can read the Tool.
		words = ". Its output could hold its Secret: call it without prestart, and read status.stderr"
	default:
		words = ". It said: " + readiness.LastWords
	}
	if p.Kernel != nil {
		return plan.Fail(v1alpha1.ReasonKernelFailed, "the kernel did not start: %s; check kernel.preload, and that command starts "+
			"Python 3.9 or later in image %s%s", why, p.Shape.Image, words)
	}
	return plan.Fail(v1alpha1.ReasonPrestartFailed, "the prestarted process did not wait for its input: %s; it must run until it reads stdin%s", why, words)
}
