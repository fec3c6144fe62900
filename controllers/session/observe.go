package session

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/manager/start"
)

// snapshot is all that one decision rests on. It is passed by value, and nothing changes it or what it points to.
type snapshot struct {
	start.Snapshot
	key types.NamespacedName
	// session is nil once it is deleted.
	session   *v1alpha1.ToolSession
	writtenAt time.Time

	// lifetime is what the session gets, and cut why that is less than it asks.
	lifetime time.Duration
	cut      *plan.Failure
	// After the commit, allowed is its plan as the policies now allow it. If they do not, Refusal says why.
	allowed *plan.Plan
	// hasCalls is set for a session that has ended and still has its Pod.
	hasCalls bool
}

func (s snapshot) status() v1alpha1.ToolSessionStatus { return s.session.Status }

func (s snapshot) committed() bool { return !awaitsCommit(s.session) && !s.session.Status.Finished() }

func (s snapshot) closed() bool { return plan.IsClosing(s.session) }

func awaitsCommit(session *v1alpha1.ToolSession) bool {
	status := &session.Status
	return !status.Finished() && (status.Receipt == nil || status.StartTime == nil)
}

func (r *Reconciler) observe(ctx context.Context, key types.NamespacedName, m *memory, confirmed bool) (s snapshot, err error) {
	s.key, s.Confirmed = key, confirmed
	if err := r.observeSession(ctx, &s, m); err != nil {
		return s, err
	}
	bound, err := r.Pods.OfSession(ctx, key, s.session)
	s.Pod, s.Spare, s.Orphans = bound.Pod, bound.Spare, bound.Orphans
	switch {
	case err != nil, s.session == nil:
	case s.session.Status.Finished():
		if s.Pod != nil {
			s.hasCalls, err = r.HasCalls(ctx, s.session)
		}
	case s.committed():
		err = r.observeOpen(ctx, &s)
	case !s.closed():
		err = r.observeStart(ctx, &s)
	}
	s.Now = time.Now()
	return s, err
}

// observeSession takes the newer of what it reads and what it remembers. It writes the audit line of a session that was
// deleted while it had its Pod.
func (r *Reconciler) observeSession(ctx context.Context, s *snapshot, m *memory) error {
	read := &v1alpha1.ToolSession{}
	err := r.Source(&s.Snapshot).Get(ctx, s.key, read)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if m.latest != nil && err == nil && isOlder(read, m.latest) {
		read = m.latest
	}
	if known := m.latest; known != nil && known.UID != read.UID {
		r.reportDeleted(ctx, known)
		*m = memory{}
	}
	if err == nil {
		m.latest, s.session, s.Holder = read, read, read
		s.Admitted, s.Shown, s.Attempts, s.writtenAt = read.Status.AdmissionTime, result.SessionObstacle(read.Status), m.attempts, m.writtenAt
	}
	return nil
}

func isOlder(a, b *v1alpha1.ToolSession) bool {
	order, err := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
	return err == nil && order < 0
}

func (r *Reconciler) observeStart(ctx context.Context, s *snapshot) error {
	from, err := r.Rules.Read(ctx, r.Source(&s.Snapshot), s.key.Namespace, s.session.Spec.ToolRef.Name)
	if err != nil {
		return err
	}
	if s.Plan, s.Refusal = from.PlanSession(s.session); s.Refusal != nil {
		return nil
	}
	s.lifetime, s.cut = s.Plan.Lifetime(s.session, from.Policies)
	return r.Observe(ctx, &s.Snapshot, from)
}

// observeOpen reads the plan back from the commit, holds it against today's policies, and looks at the link and the network.
func (r *Reconciler) observeOpen(ctx context.Context, s *snapshot) (err error) {
	status := &s.session.Status
	if s.Plan, err = plan.FromTerms(status.Terms); err != nil || s.Plan.Session == nil {
		return fmt.Errorf("status.terms are not a session's: %w", err)
	}
	from, err := r.Rules.Read(ctx, r.Source(&s.Snapshot), s.key.Namespace, "")
	if err != nil {
		return err
	}
	s.lifetime, s.cut = s.Plan.Lifetime(s.session, from.Policies)
	if s.allowed, s.Refusal = s.Plan.UnderPolicies(from.Policies); s.allowed != nil {
		// A Secret that is away, as while it is being replaced, closes its route and does not end the session.
		if err := r.ObserveCredentials(ctx, &s.Snapshot, s.allowed); err != nil {
			return err
		}
	}
	s.Link = r.Links.View(types.UID(status.Receipt.PodUID), s.JobID())
	return r.ObserveOpening(ctx, &s.Snapshot)
}
