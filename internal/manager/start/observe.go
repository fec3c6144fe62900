package start

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/internal/manager/binding"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/nodes"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/pool"
	"github.com/toolcell/toolcell/internal/manager/queue"
	"github.com/toolcell/toolcell/internal/manager/rules"
)

// Starter is the parts of a manager that a start needs. All of its fields are required.
type Starter struct {
	// Client reads from the cache, and Live from the API server.
	Client   client.Client
	Live     client.Reader
	Settings sandboxpod.Settings
	Rules    rules.Reader
	Queue    *queue.Queue
	Pods     *binding.Pods
	Links    *link.Links
	Nodes    *nodes.Monitor
	Recorder events.EventRecorder
	// CallerOf returns who is known to have created a holder, or "".
	CallerOf func(context.Context, client.Object) string
}

// Source is where a snapshot reads what must sometimes be fresh.
func (st *Starter) Source(s *Snapshot) client.Reader {
	if s.Confirmed {
		return st.Live
	}
	return st.Client
}

// Observe looks at the Pod of a holder that has its plan, or at its chances of one.
func (st *Starter) Observe(ctx context.Context, s *Snapshot, from rules.Rules) error {
	hash := st.Settings.Hash(s.Plan.Shape)
	s.Outdated = s.Pod != nil && s.Pod.Annotations[sandboxpod.ShapeKey] != hash
	if s.Plan.Network != nil {
		pod := s.Pod
		// A Pod that was exposed is replaced like one that is outdated, so what counts is the network of the next.
		if pod == nil || s.Outdated || pod.Annotations[sandboxpod.ExposedKey] != "" || pod.Labels[sandboxpod.Label] == "" {
			pod = st.Settings.ColdPod(s.Holder, s.Plan)
		}
		current, err := st.observeNetwork(ctx, s, pod)
		if err != nil {
			return err
		}
		if err := st.ObserveCredentials(ctx, s, s.Plan); err != nil {
			return err
		}
		s.Pod, s.Refusal, s.SealOrder = current, cmp.Or(s.Network.Refusal, s.Credentials.Refusal), st.Settings.SealOrder(pod, s.Network.ProxyIP)
	}
	if s.Pod != nil {
		s.Altered, s.Link = st.Settings.Altered(s.Pod, s.Plan.Shape), st.Links.View(s.Pod.UID, s.JobID())
		s.NodeSilent = st.Nodes.IsStranded(s.Pod)
		return nil
	}
	return st.observeQueue(ctx, s, from, hash)
}

// ObserveCredentials reads those of a plan's routes. A confirmed snapshot has them as they are now, so that a changed Secret
// applies to the very next call.
func (st *Starter) ObserveCredentials(ctx context.Context, s *Snapshot, p *plan.Plan) (err error) {
	s.Credentials, err = st.Rules.ReadCredentials(ctx, st.Source(s), p)
	return err
}

func (st *Starter) observeQueue(ctx context.Context, s *Snapshot, from rules.Rules, shape string) error {
	s.Needs = queue.Needs{Shape: shape, InOrder: len(from.Bounds.Quotas) > 0}
	s.Needs.MaxConcurrent, s.Needs.Rule = from.Policies.Concurrency(s.Plan, queue.Unlimited)
	if from.Tool != nil && from.Tool.Spec.Warm > 0 {
		s.Needs.Pool = from.Tool.Name
	}
	if s.Place = st.Queue.Place(TicketOf(s.Holder)); !s.Place.MayTakeWarm || s.Attempts.ClaimFailed {
		return nil
	}
	unclaimed, err := st.Pods.Unclaimed(ctx, types.NamespacedName{Namespace: s.Holder.GetNamespace(), Name: s.Needs.Pool})
	members := make([]pool.Member, len(unclaimed))
	for i, pod := range unclaimed {
		members[i] = pool.Member{Pod: pod, Link: st.Links.View(pod.UID, "")}
	}
	s.Warm = pool.FirstReady(members, st.Settings, s.Plan, time.Now())
	return err
}

// ObserveOpening looks for what could have opened a Pod that has been committed to.
func (st *Starter) ObserveOpening(ctx context.Context, s *Snapshot) error {
	if s.Plan.Network != nil {
		pod := s.Pod
		if pod == nil {
			pod = st.Settings.ColdPod(s.Holder, s.Plan) // Its result may have come before it went.
		}
		current, err := st.observeNetwork(ctx, s, pod)
		if err != nil {
			return err
		}
		s.Pod = cmp.Or(current, s.Pod)
	}
	if s.Pod != nil {
		s.Network.Opening = cmp.Or(s.Pod.Annotations[sandboxpod.ExposedKey], sandboxpod.Unlabelled(s.Pod, s.Plan.Shape), s.Network.Opening)
	}
	return nil
}

// observeNetwork inspects the network of a Pod, and returns the snapshot's own. A confirmed snapshot reads that again: one
// that was exposed is marked before the policies are restored, so neither a commit nor a result can miss both signs.
func (st *Starter) observeNetwork(ctx context.Context, s *Snapshot, pod *corev1.Pod) (own *corev1.Pod, err error) {
	if s.Network, err = st.Rules.ReadNetwork(ctx, st.Source(s), pod); err != nil || !s.Confirmed || s.Pod == nil {
		return s.Pod, err
	}
	return st.Pods.Refresh(ctx, s.Pod)
}
