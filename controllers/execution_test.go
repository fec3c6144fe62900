package controllers

import (
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// calmWorld has one manager, no faults, and the execution "a" in the manager's cache.
func calmWorld() (*world, *simManager) {
	w := newWorld(0)
	w.faulty, w.managers = false, w.managers[:1]
	w.submit("a")
	w.managers[0].watch(len(w.api.history))
	return w, w.managers[0]
}

// expectOneRun lets the world settle, and returns how many Pods were ever created.
func expectOneRun(t *testing.T, w *world, m *simManager) (pods int) {
	t.Helper()
	for range 30 {
		w.progress(m)
	}
	execution := list[*v1alpha1.ToolExecution](w.api.objects)[0]
	runs, left := w.runs[string(execution.UID)], len(list[*corev1.Pod](w.api.objects))
	if w.broken != "" || execution.Status.Reason != v1alpha1.ReasonCompleted || runs != 1 || left != 0 {
		t.Fatalf("reason %s after %d runs, with %d Pods left; broken: %q\n%q", execution.Status.Reason, runs, left, w.broken, w.trace)
	}
	created := map[string]bool{}
	for _, c := range w.api.history {
		if c.key.kind == "Pod" {
			created[string(c.object.GetUID())] = true
		}
	}
	return len(created)
}

func TestFinishedExecutionInAStaleCacheIsNotRunAgain(t *testing.T) {
	w, m := calmWorld()
	expectOneRun(t, w, m)

	// Each version that the execution ever had is shown to a manager that remembers nothing.
	for _, past := range w.api.history {
		if past.key.kind != "ToolExecution" {
			continue
		}
		m.crash()
		current := maps.Clone(m.cache)
		m.see(past)
		for range 10 {
			m.reconcile("a")
			w.progress(m)
		}
		m.see(change{key: past.key, object: current[past.key]})
		expectOneRun(t, w, m)
	}
}

func TestTwoReconcilesBeforeTheCacheShowsThePodMakeOnePod(t *testing.T) {
	for name, between := range map[string]func(*simManager){
		"the cache shows nothing new": func(*simManager) {},
		"the cache shows only the status": func(m *simManager) {
			key := objectKey{"ToolExecution", "a"}
			m.see(change{key: key, object: m.world.api.objects[key]})
		},
		"the manager has also forgotten its writes": func(m *simManager) { m.executions.memory.byKey = nil },
	} {
		t.Run(name, func(t *testing.T) {
			w, m := calmWorld()
			m.reconcile("a")
			between(m)
			m.reconcile("a")
			if stored, cached := len(list[*corev1.Pod](w.api.objects)), len(list[*corev1.Pod](m.cache)); stored != 1 || cached != 0 {
				t.Fatalf("%d Pods stored and %d cached, want 1 and 0", stored, cached)
			}
			if pods := expectOneRun(t, w, m); pods != 1 {
				t.Errorf("%d Pods were created, want 1", pods)
			}
		})
	}
}
