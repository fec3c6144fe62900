package isolation

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func TestRunnerIsOutOfReach(t *testing.T) {
	t.Parallel()
	checkProbes(t, harness.NewNamespace(t), unprivileged(), []probe{
		{"the tool cannot write the runner's frames", "os.open('/proc/1/fd/1', os.O_WRONLY)", "EACCES"},
		{"the tool cannot read the runner's frames", "os.open('/proc/1/fd/0', os.O_RDONLY | os.O_NONBLOCK)", "EACCES"},
		{"the tool cannot read the runner's environment", "open('/proc/1/environ').read()", "EACCES"},
		{"the tool cannot lower the runner's limits", "resource.prlimit(1, resource.RLIMIT_NOFILE, (16, 16))", "EPERM"},
		{"the tool cannot lower the runner's priority", "os.setpriority(os.PRIO_PROCESS, 1, 19)", "EPERM"},
		{"the tool cannot queue a signal that looks like a fault", "checked(libc.sigqueue(1, signal.SIGSEGV, 0))", "EPERM"},
	})
}

func TestSignalsDoNotStopTheRunner(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	const signalAll = "for s in $(seq 64); do kill -$s 1; done; sleep 1; echo survived"
	// The exit code can reach the status only through a runner that is still alive.
	for _, execution := range ns.ColdAndWarm(t, harness.Shell(signalAll+"; exit 7"))() {
		harness.Expect(t, execution).Failed(v1alpha1.ReasonNonZeroExit).ExitCode(7).Stdout("survived\n").Stderr("")
	}

	// The control's PID 1 has a handler that ends it, as the runtimes of Python and Go install.
	output, code := ns.RunPod(t, harness.BarePod(harness.PythonImage, "python3", "-c", "import subprocess, sys; subprocess.run(['sh', '-c', sys.argv[1]])", signalAll))
	if code == 0 || !strings.Contains(output, "KeyboardInterrupt") {
		t.Errorf("the control's PID 1 was not stopped: exit code %d, output %q", code, output)
	}
}

func TestNoProcessOutlivesItsExecution(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	seconds := fmt.Sprint(rand.IntnRange(1e8, 1e9)) // Tells this process from all others on the node.
	held := ns.Hold(t, harness.Shell("(setsid sleep $1 &); "+harness.ShellHold).Args(seconds))
	count := func() string {
		return ns.OnNode(t, held.Pod.Spec.NodeName, "ps -o args | grep -c '^sleep "+seconds+"$' || true")
	}
	if got := count(); got != "1\n" {
		t.Fatalf("while the tool runs, the node counts %q of its daemon, so the probe shows nothing", got)
	}
	harness.Expect(t, held.Release(t)).Completed()
	if got := count(); got != "0\n" {
		t.Errorf("after the finish, the node counts %q of the tool's daemon", got)
	}
}
