package start

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/queue"
	"github.com/toolcell/toolcell/internal/manager/rules"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// Rounding makes up for stored times, which have lost their fraction of a second.
const Rounding = time.Second

// Snapshot is what a controller knows of one holder and its Pod. It serves after the commit too.
type Snapshot struct {
	Now time.Time
	// Holder is nil once it is deleted.
	Holder sandboxpod.Holder
	// Confirmed says that whatever must be fresh was read from the API server, and not from the cache.
	Confirmed bool
	// Admitted is the status's admission time, and Shown what that status waits for.
	Admitted *metav1.Time
	Shown    plan.Failure
	Attempts Attempts

	// Before the commit, either Plan or Refusal is set. After it, Plan is what was committed.
	Plan    *plan.Plan
	Refusal *plan.Failure
	Network rules.Network
	// Credentials are read only where a grant may have to be signed.
	Credentials rules.Credentials

	// Pod serves the holder. Spare and Orphans are as in binding.Bound.
	Pod            *corev1.Pod
	Spare, Orphans []*corev1.Pod
	Link           link.View
	// NodeSilent says that the node of a Pod that has had no job does not answer.
	NodeSilent bool

	// For a holder without a Pod: what it needs of the queue, how it stands there, and a warm Pod that it could have.
	Needs queue.Needs
	Place queue.Place
	Warm  *corev1.Pod
	// For one whose Pod has had no job: whether that was built for another plan, or is not as it was built, and the
	// order for its seal check.
	Outdated  bool
	Altered   *plan.Failure
	SealOrder *wire.SealOrder
}

// Attempts is what a leader remembers of its own tries for one holder. No promise depends on it.
type Attempts struct {
	// ClaimFailed has it start a Pod of its own, since whatever refused one claim may refuse all.
	ClaimFailed bool
	// FailedWrite is why the last attempt to create or discard its Pod failed, for a cause that concerns no other holder.
	FailedWrite   *sandboxpod.Obstacle
	FailedWriteAt time.Time
	// AdmittedAt is when it last tried for a Pod before its status showed that, and Pooled whether its Tool kept warm Pods.
	AdmittedAt time.Time
	Pooled     bool
	// TriedFittingAt is when the last attempt was made to fit its warm Pod to it.
	TriedFittingAt time.Time
}

// Reached says whether a time has come.
func (s Snapshot) Reached(t time.Time) bool { return !s.Now.Before(t) }

// AdmissionTime is the stored one, or now.
func (s Snapshot) AdmissionTime() time.Time {
	if s.Admitted != nil {
		return s.Admitted.Time
	}
	return s.Now
}

// Deadline is the end of the queue timeout, or once admitted that of the start timeout.
func (s Snapshot) Deadline() time.Time {
	if s.Admitted != nil {
		return s.startDeadline()
	}
	queueTimeout, _ := sandboxpod.Timeouts(s.Holder)
	return s.Holder.GetCreationTimestamp().Add(queueTimeout + Rounding)
}

func (s Snapshot) startDeadline() time.Time {
	_, startTimeout := sandboxpod.Timeouts(s.Holder)
	return s.AdmissionTime().Add(startTimeout + Rounding)
}

// JobID is the name of the holder's job on its link.
func (s Snapshot) JobID() string { return string(s.Holder.GetUID()) }

// RunnerLacksJob says that the committed runner answers, has not had the job, and that none is on its way.
func (s Snapshot) RunnerLacksJob(receipt *v1alpha1.Receipt) bool {
	job := s.Link.Job
	return s.Link.Connected && s.Link.Instance == receipt.RunnerInstance && !job.Taken && !job.InDoubt && job.Offered.IsZero()
}

func (s Snapshot) onWarmPod() bool { return sandboxpod.Start(s.Pod) == v1alpha1.StartWarm }

// TicketOf is a holder's identity in the queue.
func TicketOf(holder sandboxpod.Holder) queue.Ticket {
	key := client.ObjectKeyFromObject(holder)
	if sandboxpod.NameOf(holder).Kind == sandboxpod.SessionKind {
		key = queue.SessionKey(key)
	}
	return queue.Ticket{Key: key, UID: holder.GetUID(), Created: holder.GetCreationTimestamp().Time}
}

// Earliest ignores zero times.
func Earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
