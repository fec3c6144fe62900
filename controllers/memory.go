package controllers

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/telemetry"
)

// memory holds this manager's latest writes for each execution, which the cache may not show yet. It saves wasted
// Pods and writes; no promise depends on it.
type memory struct {
	mu    sync.Mutex
	byKey map[types.NamespacedName]recollection
}

type recollection struct {
	uid     types.UID
	version string
	written time.Time
	times   telemetry.Times
	// pod is the name of the Pod last created or claimed, and deleted the UID of the one last deleted.
	pod     string
	deleted types.UID
	// running is what the audit line needs of a committed execution, in case it is deleted before it finishes.
	running *v1alpha1.ToolExecution
}

func (r recollection) newerThan(execution *v1alpha1.ToolExecution) bool {
	if execution == nil || execution.UID != r.uid {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(r.version, execution.ResourceVersion)
	return err == nil && order > 0
}

func (m *memory) recall(key types.NamespacedName) recollection {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.byKey[key]
}

func (m *memory) update(key types.NamespacedName, change func(*recollection)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byKey == nil {
		m.byKey = map[types.NamespacedName]recollection{}
	}
	r := m.byKey[key]
	change(&r)
	m.byKey[key] = r
}

func (m *memory) forget(key types.NamespacedName) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byKey, key)
}
