package callers

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// loadTime is how long after a write a policy may not hold yet. Each API server compiles its policies once a second, from
// a watch of its own, and stored times have lost their fraction of a second.
const loadTime = 5 * time.Second

// Verifier knows since when the admission policy has been in force.
type Verifier struct {
	cache           client.Reader
	policy, binding guard
}

// CallerOf returns the name of the user who created an execution or a session, or "" if that is not certain. It makes no request.
func (v *Verifier) CallerOf(ctx context.Context, object client.Object) string {
	claimed := object.GetAnnotations()[v1alpha1.CallerAnnotation]
	if claimed == "" {
		return ""
	}
	for _, guard := range []*guard{&v.policy, &v.binding} {
		scope := guard.scopeSince(object.GetCreationTimestamp().Time)
		if scope == nil || !v.selects(ctx, scope, object.GetNamespace()) {
			return ""
		}
	}
	return claimed
}

func (v *Verifier) selects(ctx context.Context, scope labels.Selector, name string) bool {
	if scope.Empty() {
		return true
	}
	var namespace corev1.Namespace
	return v.cache.Get(ctx, client.ObjectKey{Name: name}, &namespace) == nil && scope.Matches(labels.Set(namespace.Labels))
}

// guard is what is known of the policy, or of its binding.
type guard struct {
	mu sync.Mutex
	// scope is nil unless the object exists, and denies.
	scope      labels.Selector
	uid        types.UID
	generation int64
	// written is when it got its present spec, at the latest.
	written time.Time
}

// scopeSince returns the namespaces that have been guarded from a time until now, or nil.
func (g *guard) scopeSince(t time.Time) labels.Selector {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t.Before(g.written.Add(loadTime)) {
		return nil
	}
	return g.scope
}

// saw takes each version of the object, with a nil scope if that does not deny.
func (g *guard) saw(object metav1.Object, scope labels.Selector, now time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case object.GetUID() != g.uid:
		g.written = lastWritten(object, now)
	case object.GetGeneration() != g.generation:
		g.written = now
	}
	g.scope, g.uid, g.generation = scope, object.GetUID(), object.GetGeneration()
}

// lost is for an object that is absent, or cannot be read.
func (g *guard) lost() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.scope = nil
}

// lastWritten dates a spec whose writing the manager did not see, so that calls made while no manager ran keep their names.
func lastWritten(object metav1.Object, now time.Time) time.Time {
	created := object.GetCreationTimestamp().Time
	if object.GetGeneration() == 1 {
		return created
	}
	last := created
	for _, entry := range object.GetManagedFields() {
		if entry.Subresource == "" && entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	if last.Equal(created) {
		return now // The edit has left no time, as when it only removed a field.
	}
	return last
}
