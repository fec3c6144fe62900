package start

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/binding"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/result"
)

// Take carries out a step that writes no status, and returns what to remember of it.
func (st *Starter) Take(ctx context.Context, s Snapshot, step Step) (_ Attempts, err error) {
	switch step := step.(type) {
	case joinQueue:
		st.Queue.Join(TicketOf(s.Holder), s.Needs, s.Admitted != nil)
	case claimPod:
		err = st.claimPod(ctx, &s)
	case createPod:
		st.createPod(ctx, &s)
	case discardPod:
		err = st.discardPod(ctx, &s, step.why)
	}
	return s.Attempts, err
}

// noteAdmission notes an attempt at a Pod. Until the status has an admission time, the next attempt notes it anew.
func (s *Snapshot) noteAdmission() {
	if s.Attempts.Pooled = s.Needs.Pool != ""; s.Admitted == nil {
		s.Attempts.AdmittedAt = s.Now
	}
}

// claimPod pings the runner as it claims the Pod, so that a node which froze since the last heartbeat gets no commit.
func (st *Starter) claimPod(ctx context.Context, s *Snapshot) error {
	if !st.Queue.TakeWarm(TicketOf(s.Holder)) {
		return nil
	}
	s.noteAdmission()
	st.Links.Ping(s.Warm.UID)
	err := st.Pods.Claim(ctx, s.Warm, s.Holder)
	s.Attempts.ClaimFailed = err != nil
	return err
}

func (st *Starter) createPod(ctx context.Context, s *Snapshot) {
	s.noteAdmission()
	switch obstacle := st.Pods.Create(ctx, sandboxpod.Avoiding(st.Settings.ColdPod(s.Holder, s.Plan), st.Nodes.Silent())); {
	case obstacle == nil:
		st.Queue.Created(TicketOf(s.Holder))
	case obstacle.Stuck() && !obstacle.Hopeless:
		// Others would meet the same refusal, so the queue says who tries again, and when.
		st.Queue.Refused(TicketOf(s.Holder), obstacle.Failure)
	default:
		s.Attempts.FailedWrite, s.Attempts.FailedWriteAt = obstacle, s.Now
	}
}

func (st *Starter) discardPod(ctx context.Context, s *Snapshot, why string) error {
	err := st.DeleteUnlessOvertaken(ctx, *s, false, s.Pod)
	if err == nil && why != "" {
		st.Recorder.Eventf(s.Holder, nil, corev1.EventTypeNormal, "PodReplaced", "Start", "%s", result.Message(why))
	}
	if err == nil || apierrors.IsConflict(err) {
		return err
	}
	obstacle := sandboxpod.Waiting(v1alpha1.ReasonPodRejected, "Pod %s is of no use, and could not be deleted: %v", s.Pod.Name, err)
	obstacle.Hopeless = binding.IsRefusal(err)
	s.Attempts.FailedWrite, s.Attempts.FailedWriteAt = obstacle, s.Now
	return nil
}

// WatchNode is for a holder that waits before its commit. If its runner does not answer, its node may be the cause.
func (st *Starter) WatchNode(s Snapshot) {
	if s.Pod != nil && !s.Link.Responsive {
		st.Nodes.Await(s.Pod)
	}
}

// FitPod lowers a warm Pod's deadline to its holder's, and protects it from autoscalers.
func (st *Starter) FitPod(ctx context.Context, s Snapshot) Attempts {
	err := st.Pods.Update(ctx, s.Pod, st.Settings.FitToHolder(s.Pod, s.Holder, s.Plan, s.Now))
	if apierrors.IsConflict(err) {
		return s.Attempts // The next snapshot has the Pod as it is now.
	}
	if err != nil {
		log.FromContext(ctx).V(1).Info("cannot fit the Pod to its holder", "error", err)
	}
	s.Attempts.TriedFittingAt = s.Now
	return s.Attempts
}
