package faults

import (
	"flag"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

var burst = flag.Int("burst", 300, "how many executions are created at once")

func TestBurstWaitsItsTurn(t *testing.T) {
	const maxStarting, startTimeout = 4, 15
	harness.SetManagerFlag(t, "max-starting", fmt.Sprint(maxStarting))
	busy, quiet := harness.NewNamespace(t), harness.NewNamespace(t)

	starting, most := map[types.UID]bool{}, 0
	stopWatching := harness.Watch(t, &corev1.PodList{}, func(event watch.Event) {
		pod := event.Object.(*corev1.Pod)
		delete(starting, pod.UID)
		if (pod.Namespace == busy.Name || pod.Namespace == quiet.Name) && event.Type != watch.Deleted && pod.DeletionTimestamp == nil && !toolHasStarted(pod) {
			starting[pod.UID] = true
		}
		most = max(most, len(starting))
	}, client.HasLabels{harness.SandboxLabel})

	b := harness.Shell("echo done")
	b.Spec.Call.StartTimeoutSeconds = new(int32(startTimeout))
	var names []string
	for range *burst {
		names = append(names, busy.Create(t, b))
	}

	harness.Expect(t, quiet.Run(t, b)).Completed()
	overtaken := 0
	for _, execution := range list(t, busy) {
		if !execution.Status.Finished() && execution.Status.AdmissionTime == nil {
			overtaken++
		}
	}
	if overtaken < *burst/2 {
		t.Errorf("the other namespace's execution overtook only %d of %d", overtaken, *burst)
	}

	// Once one has outwaited its start timeout and still run, the rest have nothing more to show.
	for i := 0; ; i++ {
		if i == len(names) {
			t.Fatal("no execution was queued for longer than its start timeout; raise -burst")
		}
		execution := busy.Wait(t, names[i])
		harness.Expect(t, execution).Completed().Stdout("done\n")
		if execution.Status.AdmissionTime.Sub(execution.CreationTimestamp.Time) > (startTimeout+2)*time.Second {
			break
		}
	}
	if stopWatching(); most != maxStarting {
		t.Errorf("at most %d Pods were starting at once, want %d", most, maxStarting)
	}
	for _, name := range names {
		if err := cancelExecution(t, busy, name); err != nil {
			t.Fatalf("cancelling %s: %v", name, err)
		}
	}
	outcomes := map[v1alpha1.Reason]int{}
	for _, name := range names {
		outcomes[busy.Wait(t, name).Status.Reason]++
	}
	t.Logf("%d Pods starting at most, %d executions overtaken: %v", most, overtaken, outcomes)
	if outcomes[v1alpha1.ReasonCompleted]+outcomes[v1alpha1.ReasonCancelled] != *burst {
		t.Errorf("want only Completed and Cancelled, got %v", outcomes)
	}
}

func list(t *testing.T, ns *harness.Namespace) []v1alpha1.ToolExecution {
	t.Helper()
	var all v1alpha1.ToolExecutionList
	if err := harness.Client(t).List(t.Context(), &all, client.InNamespace(ns.Name)); err != nil {
		t.Fatalf("listing executions: %v", err)
	}
	return all.Items
}
