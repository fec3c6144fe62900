package e2e

import (
	"testing"

	"github.com/toolcell/toolcell/test/harness"
)

// Not parallel: it restarts the manager.
func TestRunnerArrivesByInitContainer(t *testing.T) {
	harness.SetManagerFlag(t, "runner-delivery", "init-container")
	ns := harness.NewNamespace(t, restricted)
	harness.Expect(t, ns.Run(t, wordcount())).Completed().Stdout("{\"words\": 3}\n")

	held := ns.Hold(t, harness.Shell("touch /.toolcell/x; "+harness.ShellHold))
	if len(held.Pod.Spec.InitContainers) != 1 {
		t.Errorf("the Pod has %d init containers, want 1", len(held.Pod.Spec.InitContainers))
	}
	for _, volume := range held.Pod.Spec.Volumes {
		if volume.Image != nil {
			t.Errorf("the Pod has the image volume %s", volume.Name)
		}
	}
	harness.Expect(t, held.Release(t)).Completed().StderrHas("Read-only file system")
}
