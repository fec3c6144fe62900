package execution

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/rules"
)

// errOvertaken says that the snapshot is out of date. The watch will bring what has changed.
var errOvertaken = apierrors.NewConflict(v1alpha1.GroupVersion.WithResource("toolexecutions").GroupResource(), "", errors.New("it has changed"))

// liveReads are the reads from the API server that precede a refusal, a new Pod or a commit. They make a Tool or a
// policy that was changed a moment ago hold already, and they bring the body of a call that the cache has trimmed.
type liveReads struct {
	group errgroup.Group
	uid   types.UID
	// Neither is read for an execution that is committed, and whole only for one that is trimmed.
	rules *rules.Rules
	whole *v1alpha1.ToolExecution
}

// startLiveReads returns at once.
func (r *Reconciler) startLiveReads(ctx context.Context, execution *v1alpha1.ToolExecution) *liveReads {
	live := &liveReads{uid: execution.UID}
	if execution.Status.Phase == v1alpha1.PhaseRunning {
		return live
	}
	live.group.Go(func() error {
		read, err := r.Rules.Read(ctx, r.Live, execution.Namespace, toolOf(execution))
		live.rules = &read
		return err
	})
	if lacksBody(execution) {
		live.group.Go(func() (err error) {
			live.whole, err = find(ctx, r.Live, client.ObjectKeyFromObject(execution))
			return err
		})
	}
	return live
}

// apply waits for the reads, gives a trimmed execution its body, and returns the rules.
func (l *liveReads) apply(s *snapshot) (*rules.Rules, error) {
	switch err := l.group.Wait(); {
	case err != nil:
		return nil, err
	case s.execution == nil || s.execution.UID != l.uid:
		return nil, errOvertaken
	case !s.trimmed:
	case l.whole == nil || l.whole.UID != l.uid:
		return nil, errOvertaken
	default:
		s.execution, s.trimmed = l.whole, false
	}
	return l.rules, nil
}
