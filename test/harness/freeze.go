package harness

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

// OnRunner is a script for the node that runs a command with the PID of a container's runner, if it lives, as its last
// argument. containerID is as a Pod's status or a receipt gives it.
func OnRunner(t testing.TB, containerID, command string) string {
	t.Helper()
	_, id, _ := strings.Cut(containerID, "://")
	if len(id) != 64 {
		t.Fatalf("want a container ID, got %q", containerID)
	}
	return fmt.Sprintf(`for cgroup in $(cd /proc; grep -ls %s [0-9]*/cgroup); do
		pid=${cgroup%%/*}
		if grep -qs '^NSpid:.*[[:space:]]1$' /proc/$pid/status; then %s $pid; fi
	done
	`, id, command)
}

// FreezeRunners stops the runners of running Pods until the test ends. As on a frozen node, their connections stay
// open and nothing answers. Other Pods are not disturbed.
func (ns *Namespace) FreezeRunners(t testing.TB, pods ...corev1.Pod) {
	t.Helper()
	node := ns.StartOnNode(t, BarePod(BusyboxImage, "sleep", "3600"))
	var freeze, thaw string
	for i := range pods {
		id := sandboxpod.ToolStatus(&pods[i]).ContainerID
		freeze += OnRunner(t, id, "echo frozen; kill -STOP")
		thaw += OnRunner(t, id, "kill -CONT")
	}
	// A runner may be killed as it is thawed, which is no failure.
	t.Cleanup(func() { ns.Kubectl(t, "exec", node, "--", "sh", "-c", thaw+"true") })
	if got := ns.Kubectl(t, "exec", node, "--", "sh", "-ec", freeze); got != strings.Repeat("frozen\n", len(pods)) {
		t.Fatalf("freezing %d runners printed %q", len(pods), got)
	}
}
