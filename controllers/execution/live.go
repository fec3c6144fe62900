package execution

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/rules"
	"github.com/toolcell/toolcell/internal/manager/start"
)

// liveReads are the reads from the API server that precede a refusal, a new Pod or a commit. They make a Tool or a
// policy that was changed a moment ago hold already, and they bring the body of a call that the cache has trimmed.
type liveReads struct {
	group errgroup.Group
	uid   types.UID
	// Neither is read for an execution that is committed, and whole only for one that is trimmed.
	rules *rules.Rules
	whole *v1alpha1.ToolExecution
	// session is nil unless the call names one that exists.
	session *v1alpha1.ToolSession
}

// startLiveReads returns at once.
func (r *Reconciler) startLiveReads(ctx context.Context, s snapshot) *liveReads {
	execution := s.execution
	live := &liveReads{uid: execution.UID}
	if execution.Status.Phase == v1alpha1.PhaseRunning {
		return live
	}
	live.group.Go(func() error {
		read, err := r.confirmRules(ctx, s)
		live.rules = &read
		return err
	})
	if execution.Spec.SessionRef != nil {
		live.group.Go(func() (err error) {
			live.session, err = findSession(ctx, r.Live, execution)
			return err
		})
	}
	if lacksBody(execution) {
		live.group.Go(func() (err error) {
			live.whole, err = find(ctx, r.Live, client.ObjectKeyFromObject(execution))
			return err
		})
	}
	return live
}

func (r *Reconciler) confirmRules(ctx context.Context, s snapshot) (rules.Rules, error) {
	if !s.inSession() {
		return r.readRules(ctx, r.Live, s.execution)
	}
	// A refusal never rests on an earlier read.
	if cached, err := r.readRules(ctx, r.Client, s.execution); err == nil && s.Refusal == nil && r.recentPolicies.confirm(s.key.Namespace, cached.Policies) {
		return cached, nil
	}
	began := time.Now()
	read, err := r.readRules(ctx, r.Live, s.execution)
	if err == nil {
		r.recentPolicies.note(s.key.Namespace, read.Policies, began)
	}
	return read, err
}

// apply waits for the reads, gives a trimmed execution its body, and returns the rules.
func (l *liveReads) apply(s *snapshot) (*rules.Rules, error) {
	switch err := l.group.Wait(); {
	case err != nil:
		return nil, err
	case s.execution == nil || s.execution.UID != l.uid:
		return nil, start.ErrOvertaken
	case !s.trimmed:
	case l.whole == nil || l.whole.UID != l.uid:
		return nil, start.ErrOvertaken
	default:
		s.setExecution(l.whole)
		s.trimmed = false
	}
	s.session = l.session
	return l.rules, nil
}
