package e2e

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// Not parallel: it restarts the manager.
func TestRunnerArrivesWithoutAnImageVolume(t *testing.T) {
	for delivery, initContainers := range map[string]int{"copy": 0, "init-container": 1} {
		t.Run(delivery, func(t *testing.T) {
			harness.SetManagerFlag(t, "runner-delivery", delivery)
			ns := harness.NewNamespace(t, restricted)
			harness.Expect(t, ns.Run(t, wordcount())).Completed().Stdout("{\"words\": 3}\n")
			checkOrdinaryPrograms(t, ns, func(ns *harness.Namespace, call *harness.Builder) []*v1alpha1.ToolExecution {
				return []*v1alpha1.ToolExecution{ns.Run(t, call.Allow())}
			})

			held := ns.Hold(t, harness.Shell("touch /.toolcell/x; cat /dev/.toolcell/locked/*; "+harness.ShellHold))
			if spec := held.Pod.Spec; len(spec.InitContainers) != initContainers || slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Image != nil }) {
				t.Errorf("want %d init containers and no image volume, got %v", initContainers, &spec)
			}
			ns.Kubectl(t, "wait", "pod/"+held.Pod.Name, "--for=condition=Ready", "--timeout=2m")
			harness.Expect(t, held.Release(t)).Completed().StderrHas("Read-only file system").StderrHas("Permission denied")
		})
	}
}
