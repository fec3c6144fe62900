package execution

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/start"
	"github.com/toolcell/toolcell/internal/manager/telemetry"
)

// memory holds what this leader knows of each execution and the cache does not. It saves wasted writes and sharpens
// the telemetry; no promise depends on it.
type memory struct {
	mu    sync.Mutex
	byKey map[types.NamespacedName]recollection
}

type recollection struct {
	uid types.UID
	// written is the execution as this leader last stored it, until the cache shows that or a later version.
	written   *v1alpha1.ToolExecution
	writtenAt time.Time
	times     telemetry.Times
	// running is what the audit line needs of a committed execution, in case it is deleted before it finishes.
	running *v1alpha1.ToolExecution

	// bodyChecked and sourcesChecked say that its call, and what it inherits, have been read whole and found good.
	bodyChecked, sourcesChecked bool
	attempts                    start.Attempts
	// sessionPod is where a call of a session is being followed, until it is released there.
	sessionPod types.UID
}

// recall returns what holds for the execution that the cache shows under a name, which may be nil.
func (m *memory) recall(key types.NamespacedName, cached *v1alpha1.ToolExecution) recollection {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.byKey[key]
	if cached == nil || cached.UID != r.uid {
		return recollection{}
	}
	if r.written != nil {
		if order, err := resourceversion.CompareResourceVersion(r.written.ResourceVersion, cached.ResourceVersion); err != nil || order <= 0 {
			r.written = nil
		}
	}
	return r
}

func (m *memory) update(key types.NamespacedName, change func(*recollection)) recollection {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byKey == nil {
		m.byKey = map[types.NamespacedName]recollection{}
	}
	r := m.byKey[key]
	change(&r)
	m.byKey[key] = r
	return r
}

func (m *memory) forget(key types.NamespacedName) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byKey, key)
}

// remember brings the memory in line with a snapshot. It writes the audit line of a call that ran and was deleted before
// it finished, so that an agent cannot hide one that way. It ends the transfers of a call that is over, and lets a session's
// runner forget it.
func (r *Reconciler) remember(ctx context.Context, s snapshot) {
	var deleted *v1alpha1.ToolExecution
	var over recollection
	r.memory.update(s.key, func(m *recollection) {
		if s.execution == nil || s.execution.UID != m.uid || s.finished() {
			over, m.sessionPod = *m, ""
		}
		if s.execution == nil || s.execution.UID != m.uid {
			deleted, *m = m.running, recollection{}
		}
		if s.execution == nil {
			return
		}
		if m.uid == "" && s.status().Phase == "" && s.Now.Sub(s.execution.CreationTimestamp.Time) < start.Rounding {
			m.times.Created = s.Now
		}
		m.uid, m.written, m.running = s.execution.UID, s.recalled.written, auditedIfDeleted(s.execution)
		if s.Confirmed && s.Refusal == nil && s.Plan != nil {
			m.bodyChecked, m.sourcesChecked = true, s.awaited == ""
		}
	})
	if over.uid != "" {
		r.Transfers.Finished(over.uid)
	}
	if over.sessionPod != "" {
		r.Links.Release(over.sessionPod, string(over.uid))
	}
	if deleted != nil {
		audit(ctx, deleted)
	}
}
