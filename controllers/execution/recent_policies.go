package execution

import (
	"slices"
	"sync"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
)

// policiesTrustedFor is how long a live read of a namespace's policies stands for the calls in its sessions.
const policiesTrustedFor = time.Second

// recentPolicies spares most calls in a session the live list of ToolPolicies. The API server answers at most one of those
// in 100 ms, which is five times what the rest of such a call takes. So a changed policy binds them once the watch shows it,
// and within policiesTrustedFor if the watch is broken.
type recentPolicies struct {
	byNamespace sync.Map // of *plan.Policies
}

// note takes what a live read that began at a time has found.
func (r *recentPolicies) note(namespace string, policies plan.Policies, began time.Time) {
	if left := time.Until(began.Add(policiesTrustedFor)); left > 0 {
		r.byNamespace.Store(namespace, &policies)
		time.AfterFunc(left, func() { r.byNamespace.CompareAndDelete(namespace, &policies) })
	}
}

// confirm says whether a recent live read has found just these policies.
func (r *recentPolicies) confirm(namespace string, cached plan.Policies) bool {
	read, found := r.byNamespace.Load(namespace)
	return found && slices.EqualFunc(*read.(*plan.Policies), cached, func(a, b v1alpha1.ToolPolicy) bool {
		return a.UID == b.UID && a.ResourceVersion == b.ResourceVersion
	})
}
