package execution

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/queue"
	"github.com/toolcell/toolcell/internal/manager/start"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func (r *Reconciler) takeStep(ctx context.Context, s snapshot, step start.Step) error {
	attempts, err := r.Take(ctx, s.Snapshot, step)
	r.memory.update(s.key, func(m *recollection) { m.attempts = attempts })
	return err
}

func (r *Reconciler) fitPod(ctx context.Context, s snapshot) {
	attempts := r.FitPod(ctx, s.Snapshot)
	r.memory.update(s.key, func(m *recollection) { m.attempts = attempts })
}

func (r *Reconciler) commit(ctx context.Context, s snapshot, c commit) error {
	// Signing comes first, so that nothing is committed that cannot be sent.
	job, err := r.withGrant(s, s.job)
	if err != nil {
		return err
	}
	if err := r.writeStatus(ctx, s, c.status); err != nil {
		return err
	}
	r.follow(s, link.Want{Instance: c.status.Receipt.RunnerInstance, Job: link.JobWant{ID: s.JobID(), Offer: job}})
	return nil
}

// follow has a session's link wake this call alone for its frames, and remembers to release it there.
func (r *Reconciler) follow(s snapshot, want link.Want) {
	if key, pod := s.key, s.Pod.UID; s.inSession() {
		want.Job.Changed = func() { r.Wake(key) }
		r.memory.update(key, func(m *recollection) { m.sessionPod = pod })
	}
	r.Links.Follow(s.Pod, want)
}

// withGrant returns the job with a signed statement of what it may reach, if it has a network. A session has one for all
// of its calls. A call with routes brings it a new one, with the credentials as they are now.
func (r *Reconciler) withGrant(s snapshot, job *wire.Job) (_ *wire.Job, err error) {
	if job == nil || job.Network == nil || (s.inSession() && (s.session == nil || len(s.Plan.Routes()) == 0)) {
		return job, nil
	}
	granted := *job
	granted.Network = new(*job.Network)
	reach := s.Plan.Grant(s.execution, s.Now)
	if s.inSession() {
		reach = s.Plan.SessionGrant(s.session, s.Now)
		granted.Network.GrantExpires = reach.Expires.Unix()
	}
	granted.Network.Grant, err = r.Sign(reach, s.Credentials.Values)
	return &granted, err
}

func (r *Reconciler) finish(ctx context.Context, s snapshot, f finish) error {
	if s.Pod == nil && !s.committed() {
		r.Queue.Leave(s.key) // Those behind it go on even if its status cannot be written.
	}
	return r.writeStatus(ctx, s, f.status)
}

func (r *Reconciler) wait(ctx context.Context, s snapshot, w wait) (err error) {
	if !s.committed() && !s.inSession() {
		r.WatchNode(s.Snapshot)
	}
	if w.want != nil {
		want := *w.want
		if want.Job.Offer, err = r.withGrant(s, want.Job.Offer); err != nil {
			return err
		}
		r.follow(s, want)
	}
	if w.transfer != nil {
		r.Transfers.Follow(s.key, s.execution.UID, *w.transfer)
	}
	switch {
	case w.outsideQueue:
		r.Queue.Leave(s.key)
	case w.stage != queue.Waiting:
		r.Queue.Set(start.TicketOf(s.execution), w.stage)
	}
	err = r.DeleteUnwanted(ctx, s.Snapshot, s.committed())
	if !equality.Semantic.DeepEqual(w.status, s.execution.Status) {
		err = errors.Join(err, r.writeStatus(ctx, s, w.status))
	}
	return err
}

func (r *Reconciler) release(ctx context.Context, s snapshot, rel release) error {
	if err := r.Release(ctx, s.Snapshot, s.key); err != nil {
		return err
	}
	if s.recalled.written == nil {
		r.memory.forget(s.key)
	}
	if !rel.expired {
		return nil
	}
	return r.DeleteExpired(ctx, s.Snapshot)
}
