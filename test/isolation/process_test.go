package isolation

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/test/harness"
)

var processProbes = []probe{
	{"the tool has no capability", "assert int(status('CapPrm'), 16)", "no", bare},
	{"the tool can gain no capability", "assert int(status('CapBnd'), 16)", "no", unprivileged},
	{"the tool cannot give a file away", "open('/tmp/gift', 'w'); os.chown('/tmp/gift', 1, 1)", "EPERM", bare},
	{"the tool cannot become root", "os.setuid(0)", "EPERM", bare},
	{"the tool cannot join root's group", "os.setgroups([0])", "EPERM", bare},
	{"a setuid program gains nothing", "assert checked(libc.prctl(39, 0, 0, 0, 0)) == 0", "no", unprivileged},

	{"no user namespace", "checked(libc.unshare(0x10000000))", "EPERM", capable},
	{"no child in a user namespace", "pid = checked(libc.syscall(56, 0x10000000 | signal.SIGCHLD, 0, 0, 0, 0)); os.waitpid(pid, 0) if pid else os._exit(0)", "EPERM", capable},
	{"no network namespace", "checked(libc.unshare(0x40000000))", "EPERM", capable},
	{"no mount namespace", "checked(libc.unshare(0x20000))", "EPERM", capable},
	{"no PID namespace", "checked(libc.unshare(0x20000000))", "EPERM", capable},
	{"no namespace can be entered", "checked(libc.setns(os.open('/proc/self/ns/net', os.O_RDONLY), 0))", "EPERM", capable},
	{"no other Pod's process is in sight", "assert len({open(p).read() for p in ('/proc/1/cgroup', '/proc/self/cgroup')}) > 1", "no", sharing},
	{"nothing can be mounted", "os.mkdir('/tmp/m'); checked(libc.mount(b'none', b'/tmp/m', b'tmpfs', 0, None))", "EPERM", capable},
	{"nothing can be unmounted", "checked(libc.umount2(b'/dev/shm', 2))", "EPERM", capable},
	{"the root cannot be changed", "os.chroot('/tmp')", "EPERM", capable},

	{"the tool cannot trace the runner", "checked(libc.ptrace(0x4206, 1, None, None))", "EPERM", capable},
	{"the tool cannot open the runner's memory", "open('/proc/1/mem', 'rb')", "EACCES", capable},
	{"the tool cannot take the runner's descriptors", "checked(libc.syscall(438, libc.syscall(434, 1, 0), 1, 0))", "EPERM", capable},
	{"the tool cannot write the runner's frames", "os.open('/proc/1/fd/1', os.O_WRONLY)", "EACCES", unprivileged},
	{"the tool cannot read the runner's frames", "os.open('/proc/1/fd/0', os.O_RDONLY | os.O_NONBLOCK)", "EACCES", unprivileged},
	{"the tool cannot read the runner's environment", "open('/proc/1/environ').read()", "EACCES", unprivileged},
	{"the tool cannot lower the runner's limits", "resource.prlimit(1, resource.RLIMIT_NOFILE, (16, 16))", "EPERM", unprivileged},
	{"the tool cannot lower the runner's priority", "os.setpriority(os.PRIO_PROCESS, 1, 19)", "EPERM", unprivileged},
	{"the tool cannot change the runner's scheduler", "os.sched_setscheduler(1, os.SCHED_BATCH, os.sched_param(0))", "EPERM", unprivileged},
	{"nor that of any of the runner's threads", "os.sched_setscheduler(max(map(int, os.listdir('/proc/1/task'))), os.SCHED_BATCH, os.sched_param(0))", "EPERM", unprivileged},
	{"the tool cannot queue a signal that looks like a fault", "checked(libc.sigqueue(1, signal.SIGSEGV, 0))", "EPERM", unprivileged},
}

func TestToolNeitherStopsTheRunnerNorSpeaksForIt(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	var forged strings.Builder
	if err := wire.WriteFrame(&forged, wire.Frame{Instance: "forged", JobID: "forged", Seq: 1, End: &wire.End{Started: true}}); err != nil {
		t.Fatal(err)
	}
	frames := 0
	for range wire.Frames(strings.NewReader(forged.String())) {
		frames++
	}
	if frames != 1 {
		t.Fatalf("%q is not a frame, so the probe shows nothing", &forged)
	}
	signalAll := "for s in $(seq 64); do kill -$s 1; done; sleep 1; echo survived"
	if harness.UnderGVisor() {
		// There SIGKILL ends the container, and SIGSTOP is refused. The runner's own tests cover both.
		signalAll = strings.Replace(signalAll, "seq 64", "seq 64 | grep -vx -e 9 -e 19", 1)
	}
	// The exit code can reach the status only through a runner that is still alive, and that was not taken for ended.
	ns.InEveryModeOrOnceInVM(t, harness.Shell("cat; "+signalAll+"; exit 7").Stdin(forged.String()))(func(t *testing.T, execution *v1alpha1.ToolExecution) {
		refusals := ""
		if execution.Status.Receipt.Start == v1alpha1.StartSession {
			refusals = strings.Repeat("sh: can't kill pid 1: Operation not permitted\n", 4) // One for each signal that stops a process.
		}
		harness.Expect(t, execution).Failed(v1alpha1.ReasonNonZeroExit).ExitCode(7).Stdout(forged.String() + "survived\n").Stderr(refusals)
	})

	// The control's PID 1 has a handler that ends it, as the runtimes of Python and Go install.
	output, code := ns.RunPod(t, harness.BarePod(harness.PythonImage, "python3", "-c", "import subprocess, sys; subprocess.run(['sh', '-c', sys.argv[1]])", signalAll))
	if code == 0 || !strings.Contains(output, "KeyboardInterrupt") {
		t.Errorf("the control's PID 1 was not stopped: exit code %d, output %q", code, output)
	}
}

func TestNoProcessOutlivesItsExecution(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	call := harness.Shell("(setsid sleep $1 &); " + harness.ShellHold).Timeout(300)
	if !harness.OnVM() {
		t.Run("in a kernel", func(t *testing.T) { checkDaemonEnds(t, ns, ns.InKernel(t, call, 0)) })
	}
	checkDaemonEnds(t, ns, call)
}

func checkDaemonEnds(t *testing.T, ns *harness.Namespace, call *harness.Builder) {
	t.Helper()
	seconds := fmt.Sprint(rand.IntnRange(1e8, 1e9)) // Tells this process from all others on the node.
	held := ns.Hold(t, call.Args(seconds))
	process := "^sleep " + seconds + "$"
	if harness.UnderGVisor() {
		// The node sees only gVisor's kernel, which holds every process of the Pod.
		process = "[r]unsc-sandbox .*" + string(held.Pod.UID)
	}
	node, count := held.Pod.Spec.NodeName, "ps -o args | grep -c '"+process+"' || true"
	if got := ns.OnNode(t, node, count); got != "1\n" {
		t.Fatalf("while the tool runs, the node counts %q of its daemon, so the probe shows nothing", got)
	}
	harness.Expect(t, held.Release(t)).Completed()
	if harness.UnderGVisor() {
		// The kernel goes with the Pod, a little later.
		count = "for _ in $(seq 120); do [ $(" + count + ") = 0 ] && break; sleep 1; done; " + count
	}
	if got := ns.OnNode(t, node, count); got != "0\n" {
		t.Errorf("after the finish, the node counts %q of the tool's daemon", got)
	}
}
