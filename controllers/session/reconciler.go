package session

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/queue"
	"github.com/toolcell/toolcell/internal/manager/start"
	"github.com/toolcell/toolcell/internal/manager/telemetry"
	"github.com/toolcell/toolcell/internal/protocol/grant"
)

// Reconciler reconciles sessions. All of its exported fields are required.
type Reconciler struct {
	*start.Starter
	Sign      func(grant.Grant, map[string]string) (string, error)
	Telemetry *telemetry.Telemetry
	// HasCalls says whether the cache shows a call of the session that has not finished.
	HasCalls func(context.Context, *v1alpha1.ToolSession) (bool, error)
	// Wake asks for a reconcile. It must not block.
	Wake func(types.NamespacedName)

	// memories holds a *memory by session. Only the session's own reconcile uses it.
	memories sync.Map
}

// memory is what this leader knows of a session and the cache does not. No promise depends on it.
type memory struct {
	// latest is the newest version that was seen or written, and writtenAt the time of the last write.
	latest    *v1alpha1.ToolSession
	writtenAt time.Time
	attempts  start.Attempts
}

// +kubebuilder:rbac:groups=toolcell.dev,resources=toolsessions,verbs=get;list;watch;delete
// +kubebuilder:rbac:groups=toolcell.dev,resources=toolsessions/status,verbs=update

// Reconcile observes, decides and acts until the session has to wait. It returns when to come back if nothing happens
// before, or the zero time.
func (r *Reconciler) Reconcile(ctx context.Context, key types.NamespacedName) (time.Time, error) {
	stored, _ := r.memories.LoadOrStore(key, &memory{})
	m := stored.(*memory)
	// Once a snapshot is confirmed, so is each until the status is written. Going back to the cache could undo an action.
	for confirmed := false; ; {
		seen, err := r.observe(ctx, key, m, confirmed)
		if err != nil {
			r.Queue.Withdraw(queue.SessionKey(key)) // One that cannot even be planned must not hold up those behind it.
			return time.Time{}, err
		}
		switch action := decide(seen).(type) {
		case confirm:
			confirmed = true
		case takeStep:
			m.attempts, err = r.Take(ctx, seen.Snapshot, action.Step)
		case commit:
			confirmed, err = false, r.commit(ctx, seen, m, action)
		case renew:
			err = r.renew(seen, action)
		case fitPod:
			m.attempts = r.FitPod(ctx, seen.Snapshot)
		case end:
			confirmed, err = false, r.end(ctx, seen, m, action)
		case wait:
			return action.until, r.wait(ctx, seen, m, action)
		case release:
			return action.until, r.release(ctx, seen, action)
		}
		if err != nil {
			return time.Time{}, err
		}
	}
}
