package harness

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// CheckSessionsWithoutAManager stops the manager while two sessions of a LedgerTool are at work. One must end by itself
// once it is idle. The other writes more than its container log holds, and must lose none of it.
func (ns *Namespace) CheckSessionsWithoutAManager(t testing.TB, tool *ToolBuilder, idleSeconds int32) {
	t.Helper()
	name := ns.CreateTool(t, tool)
	loud := ns.OpenSession(t, name, v1alpha1.KeepEverything)
	idle := ns.CreateSession(t, name, v1alpha1.ToolSessionSpec{IdleSeconds: &idleSeconds})
	const await = "echo waiting; until [ -e /tmp/go ]; do sleep 0.2; done; "
	last := ns.Create(t, idle.Shell("setsid sleep 9999 & "+await))
	calls := []string{last}
	for range 6 {
		calls = append(calls, ns.Create(t, loud.Shell(await+"seq 80000; yes | head -c 1000000 >&2")))
	}
	for _, call := range calls {
		ns.WaitForOutput(t, call)
	}
	idle.WaitReady(t)
	inPod := func(s *Session, script string) string {
		return ns.Kubectl(t, "exec", s.Status.Receipt.PodName, "--", "sh", "-c", script)
	}
	const countDaemons = "ps -o args | grep -c '^sleep 9999' || true"
	loud.AwaitInLog(t, ns.Get(t, calls[1]), true)

	resume := StopManagers(t)
	if got := inPod(idle, countDaemons); got != "1\n" {
		t.Fatalf("the session has %q of its daemon, so its end would show nothing", got)
	}
	inPod(loud, "touch /tmp/go")
	inPod(idle, "touch /tmp/go")
	Eventually(t, func() error {
		// The end of the session kills whatever else runs in the container, and so may kill this.
		if got, err := ns.TryKubectl("", "exec", idle.Status.Receipt.PodName, "--", "sh", "-c", countDaemons); got != "0\n" {
			return fmt.Errorf("the idle session has %q of its daemon: %w", got, err)
		}
		return nil
	})
	loud.AwaitInLog(t, ns.Get(t, calls[1]), false)
	resume()

	idle.WaitEnded(t, v1alpha1.ReasonIdle, "its state is gone")
	Expect(t, ns.Wait(t, last)).Completed()
	for _, call := range calls[1:] {
		finished := ns.Wait(t, call)
		s := finished.Status
		Expect(t, finished).Completed().That(!*s.StdoutTruncated && strings.Count(s.Stdout, "\n") == 80001 && *s.StderrBytes == 1000000, "all of stdout")
	}
	loud.Close(t)
}
