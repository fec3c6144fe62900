package start

import (
	"context"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// Receipt records the Pod and the terms that a job is committed to.
func (s Snapshot) Receipt(inputSum string, job *wire.Job) *v1alpha1.Receipt {
	container := sandboxpod.ToolStatus(s.Pod)
	network := v1alpha1.IsolationSocketsDenied
	if s.Plan.Network != nil {
		network = v1alpha1.IsolationPolicyVerified
	}
	return &v1alpha1.Receipt{
		PodName:            s.Pod.Name,
		PodUID:             string(s.Pod.UID),
		NodeName:           s.Pod.Spec.NodeName,
		ContainerID:        container.ContainerID,
		ImageID:            container.ImageID,
		RunnerInstance:     s.Link.Instance,
		InputSHA256:        inputSum,
		PlanSHA256:         plan.Sum(s.Plan.Terms(), job),
		ToolGeneration:     s.Plan.ToolGeneration,
		Limits:             s.Plan.Shape.SpelledLimits(),
		TimeoutSeconds:     s.Plan.TimeoutSeconds,
		RuntimeClassName:   ptr.Deref(s.Pod.Spec.RuntimeClassName, ""),
		Start:              sandboxpod.Start(s.Pod),
		Network:            network,
		KubeletCheckWaived: s.Link.Seal.KubeletWaived,
		HadSecret:          new(len(s.Plan.Shape.Secrets) > 0),
	}
}

// NameCaller puts a holder's caller in a status that is about to be written, up to and with the commit, and in its receipt
// if it has one. So the name costs no write of its own. One that is there already stays: it was checked then.
func (st *Starter) NameCaller(ctx context.Context, holder sandboxpod.Holder, caller *string, receipt *v1alpha1.Receipt) {
	if *caller == "" {
		*caller = st.CallerOf(ctx, holder)
	}
	if receipt != nil {
		receipt.Caller = *caller
	}
}
