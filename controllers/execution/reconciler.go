package execution

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/internal/manager/start"
	"github.com/toolcell/toolcell/internal/manager/telemetry"
	"github.com/toolcell/toolcell/internal/manager/transfer"
	"github.com/toolcell/toolcell/internal/protocol/grant"
)

// Reconciler reconciles executions. All of its exported fields are required.
type Reconciler struct {
	*start.Starter
	Sign      func(grant.Grant, map[string]string) (string, error)
	Telemetry *telemetry.Telemetry
	Transfers *transfer.Transfers
	// Wake asks for a reconcile. It must not block.
	Wake func(types.NamespacedName)

	memory         memory
	recentPolicies recentPolicies
}

// +kubebuilder:rbac:groups=toolcell.dev,resources=toolexecutions,verbs=get;list;watch;delete
// +kubebuilder:rbac:groups=toolcell.dev,resources=toolexecutions/status,verbs=update
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Reconcile observes, decides and acts until the execution has to wait, which it never does here. It returns when to
// come back if nothing happens before, or the zero time.
func (r *Reconciler) Reconcile(ctx context.Context, key types.NamespacedName) (time.Time, error) {
	// A snapshot comes from the cache while live is nil. What was read holds until the status is written, since going back
	// to a cache that lags could undo the last action, and so on without end.
	var live *liveReads
	for {
		seen, err := r.observe(ctx, key, live)
		if err != nil {
			r.Queue.Withdraw(key) // One that cannot even be planned must not hold up those behind it.
			return time.Time{}, err
		}
		r.remember(ctx, seen)

		switch action := decide(seen).(type) {
		case confirm:
			live = r.startLiveReads(ctx, seen)
		case takeStep:
			if live == nil && start.LeadsToCommit(action.Step) {
				live = r.startLiveReads(ctx, seen)
			}
			err = r.takeStep(ctx, seen, action.Step)
		case commit:
			live, err = nil, r.commit(ctx, seen, action)
		case fitPod:
			r.fitPod(ctx, seen)
		case finish:
			live, err = nil, r.finish(ctx, seen, action)
		case wait:
			return action.until, r.wait(ctx, seen, action)
		case release:
			return action.until, r.release(ctx, seen, action)
		}
		if err != nil {
			return time.Time{}, err
		}
	}
}
