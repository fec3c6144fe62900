package faults

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

var longOutage = flag.Bool("long-outage", false, "keep the manager away for a minute more, until the runner has exited and only its log is left")

func TestTimeoutHoldsWithoutAManager(t *testing.T) {
	// The slack is far less than the next bound, the minute that a runner waits before it exits.
	const timeout, slack = 10, 5
	ns := harness.NewNamespace(t)
	w := ns.Witness(t)
	name := ns.Create(t, harness.Shell(w.Announcement("loop")+"trap '' TERM; echo before\n"+
		"until [ -e /tmp/alone ]; do sleep 0.1; done; echo alone\nwhile :; do sleep 0.1; done").Timeout(timeout))
	pod := ns.WaitRunning(t, name).Status.Receipt.PodName
	w.Await(t, started("loop"))

	resume := harness.StopManagers(t)
	ns.Kubectl(t, "exec", pod, "--", "touch", "/tmp/alone")
	loop := w.Await(t, allEnded)["loop"]
	if lived := loop.Ends[0] - loop.Starts[0]; lived < timeout-slack || lived > timeout+slack {
		t.Errorf("the loop lived %.1f s, with a timeout of %d s", lived, timeout)
	} else {
		t.Logf("the loop lived %.2f s", lived)
	}
	if *longOutage {
		harness.Eventually(t, func() error {
			if phase := ns.Kubectl(t, "get", "pod", pod, "-o=jsonpath={.status.phase}"); phase == string(corev1.PodRunning) {
				return fmt.Errorf("the runner of %s has not exited", pod)
			}
			return nil
		})
	}
	unattended := ns.Get(t, name)
	harness.Expect(t, unattended).That(!unattended.Status.Finished(), "no result while no manager runs")

	resume()
	harness.Expect(t, ns.Wait(t, name)).Failed(v1alpha1.ReasonTimedOut).ExitCode(137).Stdout("before\nalone\n").Condition("Started", "True")
}

func TestNewLeaderHasTheWholeOutput(t *testing.T) {
	// The count goes on before, during and after the hand-over, and stderr says how far it came.
	const count = "(i=0; until [ -e /tmp/stop ]; do echo $((i+=1)); sleep 0.02; done; printf $i >&2) &\n" +
		harness.ShellHold + "touch /tmp/stop; wait"
	for _, test := range []struct {
		name, signal string
		released     bool
	}{
		{"a leader that is shut down releases its lease", "TERM", true},
		{"a leader that is killed leaves its lease to expire", "KILL", false},
	} {
		t.Run(test.name, func(t *testing.T) {
			ns := harness.NewNamespace(t)
			node := ns.Faults(t)
			held := ns.Hold(t, harness.Shell(count))
			name := held.Execution.Name
			ns.WaitForOutput(t, name)
			released := false
			stopWatching := harness.Watch(t, &coordinationv1.LeaseList{}, func(event watch.Event) {
				released = released || ptr.Deref(event.Object.(*coordinationv1.Lease).Spec.HolderIdentity, "") == ""
			}, client.InNamespace(harness.System.Name), client.MatchingFields{"metadata.name": harness.LeaseName})

			node.KillLeader(t, test.signal)
			known := len(ns.Get(t, name).Status.Stdout)
			ns.WaitUntil(t, name, func(s *v1alpha1.ToolExecutionStatus) bool { return len(s.Stdout) > known })
			execution := held.Release(t)

			lines := strings.Count(execution.Status.Stdout, "\n")
			harness.Expect(t, execution).Completed().Stderr(fmt.Sprint(lines)).Stdout(numbers(lines)).
				That(execution.Status.Receipt.PodUID == string(held.Pod.UID), "the Pod that it began in")
			if stopWatching(); released != test.released {
				t.Errorf("the lease was released: %t, want %t", released, test.released)
			}
		})
	}
}
