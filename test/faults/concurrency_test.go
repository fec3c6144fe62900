package faults

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func TestMaxConcurrentHoldsAcrossARestart(t *testing.T) {
	const limit, executions = 2, 10
	ns := harness.NewNamespace(t)
	node := ns.Faults(t)
	policy := ns.Policy(t, v1alpha1.ToolPolicySpec{MaxConcurrent: new(int32(limit))})

	// A Pod counts until it is gone, terminating or not.
	present, most, made := map[types.UID]bool{}, 0, 0
	stopWatching := harness.Watch(t, &corev1.PodList{}, func(event watch.Event) {
		switch uid := event.Object.(*corev1.Pod).UID; event.Type {
		case watch.Added:
			present[uid] = true
			most, made = max(most, len(present)), made+1
		case watch.Deleted:
			delete(present, uid)
		}
	}, client.InNamespace(ns.Name), client.HasLabels{harness.SandboxLabel})

	// One slot stays taken through the restart, while the queue drains through the other.
	first, second := ns.Hold(t, harness.Shell(harness.ShellHold)), ns.Hold(t, harness.Shell(harness.ShellHold))
	var queued []string
	for i := range executions - limit {
		queued = append(queued, ns.Create(t, harness.Shell(fmt.Sprint("echo ", i))))
	}
	for _, name := range queued {
		waiting := ns.WaitUntil(t, name, func(s *v1alpha1.ToolExecutionStatus) bool { return s.Reason == v1alpha1.ReasonQueued })
		harness.Expect(t, waiting).MessageHas(policy).MessageHas("maxConcurrent")
	}
	harness.Expect(t, first.Release(t)).Completed()
	node.KillLeader(t, "KILL")
	ns.Wait(t, queued[3])
	harness.Expect(t, second.Release(t)).Completed()

	for i, name := range queued {
		harness.Expect(t, ns.Wait(t, name)).Completed().Stdout(fmt.Sprintln(i))
	}
	if stopWatching(); most != limit || made != executions {
		t.Errorf("%d Pods were made, at most %d at once; want %d and %d", made, most, executions, limit)
	}
}
