package session

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/queue"
	"github.com/toolcell/toolcell/internal/manager/start"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// writeStatus is the only write to a session's status. It fails with a conflict unless the session is as observed.
func (r *Reconciler) writeStatus(ctx context.Context, s snapshot, m *memory, status v1alpha1.ToolSessionStatus) error {
	written := s.session.DeepCopy()
	written.Status = *status.DeepCopy()
	if awaitsCommit(s.session) {
		r.NameCaller(ctx, s.session, &written.Status.Caller, written.Status.Receipt)
	}
	if err := r.Client.Status().Update(ctx, written); apierrors.IsNotFound(err) {
		return start.ErrOvertaken
	} else if err != nil {
		return err
	}
	m.latest, m.writtenAt = written, time.Now()
	r.report(ctx, s, written)
	return nil
}

func (r *Reconciler) commit(ctx context.Context, s snapshot, m *memory, c commit) error {
	if err := r.writeStatus(ctx, s, m, c.status); err != nil {
		return err
	}
	r.Links.Follow(s.Pod, link.Want{Instance: c.status.Receipt.RunnerInstance, Job: link.JobWant{ID: s.JobID(), Offer: s.Plan.SessionJob(s.lifetime)}})
	return nil
}

func (r *Reconciler) renew(s snapshot, action renew) (err error) {
	var renewal wire.Renewal
	if s.Link.Renewal != nil {
		renewal = *s.Link.Renewal
	}
	renewal.LifetimeMillis = s.lifetime.Milliseconds()
	if action.withGrant {
		grant := s.allowed.SessionGrant(s.session, s.Now)
		if renewal.Grant, err = r.Sign(grant, s.Credentials.Values); err != nil {
			return err
		}
		renewal.GrantExpires = grant.Expires.Unix()
	}
	r.Links.Follow(s.Pod, link.Want{Instance: s.status().Receipt.RunnerInstance, Renewal: &renewal, Job: link.JobWant{ID: s.JobID()}})
	return nil
}

func (r *Reconciler) end(ctx context.Context, s snapshot, m *memory, e end) error {
	if s.Pod == nil && !s.committed() {
		r.Queue.Leave(queue.SessionKey(s.key)) // Those behind it go on even if its status cannot be written.
	}
	return r.writeStatus(ctx, s, m, e.status)
}

func (r *Reconciler) wait(ctx context.Context, s snapshot, m *memory, w wait) error {
	if awaitsCommit(s.session) {
		r.WatchNode(s.Snapshot)
	}
	if w.want != nil {
		r.Links.Follow(s.Pod, *w.want)
	}
	if w.stage != queue.Waiting {
		r.Queue.Set(start.TicketOf(s.session), w.stage)
	}
	err := r.DeleteUnwanted(ctx, s.Snapshot, s.committed())
	if !equality.Semantic.DeepEqual(w.status, s.status()) {
		err = errors.Join(err, r.writeStatus(ctx, s, m, w.status))
	}
	if s.committed() {
		err = errors.Join(err, r.releaseStrays(ctx, s))
	}
	return err
}

// releaseStrays lets the runner forget the calls that finished or were deleted just as a leader or an attach failed. A call
// reaches a runner only after its commit is stored, so one that the API server does not show as running is over.
func (r *Reconciler) releaseStrays(ctx context.Context, s snapshot) error {
	for _, stray := range s.Link.Strays {
		var call v1alpha1.ToolExecution
		if err := r.Live.Get(ctx, client.ObjectKey{Namespace: s.key.Namespace, Name: stray.Name}, &call); client.IgnoreNotFound(err) != nil {
			return err
		}
		if string(call.UID) != stray.ID || call.Status.Finished() {
			r.Links.Release(s.Pod.UID, stray.ID)
		}
	}
	return nil
}

func (r *Reconciler) release(ctx context.Context, s snapshot, rel release) error {
	if err := r.Release(ctx, s.Snapshot, queue.SessionKey(s.key)); err != nil {
		return err
	}
	if s.session == nil {
		r.memories.Delete(s.key)
	}
	if !rel.expired {
		return nil
	}
	return r.DeleteExpired(ctx, s.Snapshot)
}
