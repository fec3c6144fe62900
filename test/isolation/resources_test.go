package isolation

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/test/harness"
)

// Not parallel: on a busy node, filling the memory can outlast the timeout.
func TestMemoryIsLimited(t *testing.T) {
	ns := harness.NewNamespace(t)
	const allocate = "import time; time.sleep(0.2); print(len(b'x' * 500_000_000))"
	check := ns.InEveryModeOrOnceInVM(t, harness.Python(allocate))
	checkControl(t, ns, allocate, "500000000\n")
	check(func(t *testing.T, execution *v1alpha1.ToolExecution) {
		usage := execution.Status.Usage
		harness.Expect(t, execution).Failed(v1alpha1.ReasonOutOfMemory).ExitCode(137).Stdout("").MessageHas("limits.memory").
			That(usage != nil && usage.DurationMillis > 0 && usage.PeakMemoryBytes > 250<<20, "a usage that reaches the limit, got %+v", usage)
	})
}

// Empty files take no room in scratch, but the kernel charges their inodes to the Pod's memory.
// Not parallel: the control needs more CPU than a busy node gives it.
func TestInodesAreLimited(t *testing.T) {
	ns := harness.NewNamespace(t)
	const create = "import os\nprint('begun', flush=True)\nfor n in range(100_000): os.mknod(f'/dev/shm/{n:0200}')\nprint('made')"
	check := ns.InEveryModeOrOnceInVM(t, harness.Python(create).Limits(v1alpha1.Limits{Memory: "48Mi", Scratch: "8Mi"}))
	checkControl(t, ns, create, "begun\nmade\n")
	check(func(t *testing.T, execution *v1alpha1.ToolExecution) {
		harness.Expect(t, execution).Failed(v1alpha1.ReasonOutOfMemory).Stdout("begun\n")
	})
}

// fill writes two files that each fit, so that it is the folder's size that stops them.
func fill(folder string) string {
	return "d = '" + folder + "/'\nos.makedirs(d, exist_ok=True)\ntry:\n for n in 'ab':\n  with open(d + n, 'wb') as f: f.write(bytes(40 << 20))\n" +
		"finally:\n for n in 'ab': os.remove(d + n)"
}

// growLog finds the file of the node's disk that the kubelet mounts, by its source or its path, and tries to make it large.
func growLog(before string) string {
	return "log, = [m[4] for m in map(str.split, open('/proc/self/mountinfo')) if '/containers/' in m[3] or m[4] == '" + wire.TerminationLog + "']\n" + before +
		"\nfd = os.open(log, os.O_WRONLY); os.pwrite(fd, b'x', 80 << 20); os.ftruncate(fd, 0)"
}

// unnamedFile does without O_TMPFILE, which gVisor and older overlay file systems lack.
const unnamedFile = "fd = os.open('/tmp/unnamed', os.O_WRONLY | os.O_CREAT); os.remove('/tmp/unnamed')\n"

// reserve tries to take room past a file's end, in a folder that is on the node's disk in the control.
func reserve(code string) string {
	return unnamedFile + "size = 8 << 20\n" + code
}

var resourceProbes = []probe{
	{"the working directory fills up", fill("/work"), "ENOSPC", bare},
	{"the temporary directory fills up", fill("/tmp"), "ENOSPC", bare},
	{"shared memory fills up", fill("/dev/shm"), "ENOSPC", bare},
	{"the termination log cannot be opened", growLog(""), "EACCES", bare},
	{"the termination log cannot be unlocked", growLog("os.chmod(os.path.dirname(log), 0o755)"), "EROFS", bare},
	{"no disk can be reserved", reserve("checked(libc.fallocate(fd, 1, ctypes.c_long(0), ctypes.c_long(size)))"), "ENOTSUP", bare},
	{"no disk can be reserved by ioctl", reserve("fcntl.ioctl(fd, 0x40305828, struct.pack('hhqq24x', 0, 0, 0, size))"), "ENOTSUP", bare},
	{"a huge file cannot be filled", unnamedFile + "os.ftruncate(fd, 1 << 40); os.posix_fallocate(fd, 0, 80 << 20)", "ENOSPC", bare},
	{"descriptors run out", "n = resource.RLIMIT_NOFILE; resource.setrlimit(n, resource.getrlimit(n)[1:] * 2); [os.dup(1) for _ in range(5000)]", "EMFILE", unprivileged},
	{"processes run out", "children = []\ntry:\n for _ in range(100): children.append(subprocess.Popen(['sleep', '99']))\n" +
		"finally:\n for c in children: c.kill(); c.wait()", "EAGAIN", unprivileged},
	{"the process limit cannot be raised", "checked(libc.setrlimit(resource.RLIMIT_NPROC, struct.pack('QQ', 1000, 1000)))", "EPERM", unprivileged},
	{"no core can be dumped", "checked(libc.setrlimit(resource.RLIMIT_CORE, struct.pack('QQ', 1, 1)))", "EPERM", unprivileged},
}

const floodStderr = "sys.stderr.write('x' * (8 << 20))\n"

// checkFlood takes the count of bytes as its control: all were written.
func checkFlood(t *testing.T, execution *v1alpha1.ToolExecution) {
	t.Helper()
	s := execution.Status
	harness.Expect(t, execution).That(ptr.Deref(s.StderrBytes, 0) == 8<<20 && len(s.Stdout)+len(s.Stderr) <= 256<<10, "8 MiB written, and at most 256 KiB kept")
}

const startThreads = `
import sys, threading
try:
    for _ in range(int(sys.argv[1])):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
except RuntimeError as e:
    print(e)
print(threading.active_count())
`

const threadRefused = "can't start new thread\n"

func TestThreadsAreLimitedPerExecution(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	greedy := ns.Create(t, harness.Python(startThreads+"print('holding', flush=True); threading.Event().wait()").Args("200").Timeout(300))
	ns.WaitUntil(t, greedy, func(s *v1alpha1.ToolExecutionStatus) bool { return strings.HasSuffix(s.Stdout, "holding\n") })
	harness.Expect(t, ns.Run(t, harness.Python(startThreads).Args("50"))).Completed().Stdout("51\n")

	// That the cancellation ends it shows that it kept its threads all the while.
	ns.Kubectl(t, "patch", "toolexecution", greedy, "--type=merge", `--patch={"spec":{"cancel":true}}`)
	cancelled := ns.Wait(t, greedy)
	var threads int
	_, err := fmt.Sscanf(cancelled.Status.Stdout, threadRefused+"%d", &threads)
	harness.Expect(t, cancelled).Failed(v1alpha1.ReasonCancelled).That(err == nil && threads <= 64, "a refusal within the limit of 64")
	checkControl(t, ns, startThreads, "201\n", "200")
}

// The runner has the tool's UID, and Linux counts threads per UID.
func TestToolGetsAllOfItsProcessLimit(t *testing.T) {
	t.Parallel()
	call := harness.Python(startThreads).Args("200").Limits(v1alpha1.Limits{Processes: new(int32(4))})
	harness.NewNamespace(t).InEveryModeOrOnceInVM(t, call)(func(t *testing.T, execution *v1alpha1.ToolExecution) {
		harness.Expect(t, execution).Completed().Stdout(threadRefused + "4\n")
	})
}

// Only in a session that keeps nothing is there room for one more, which is the parent of the cells.
func TestAKernelForSessionsGivesEachKindOfCallTheSameProcessLimit(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	tool := harness.PythonTool().Kernel().Sessions()
	tool.Spec.Sandbox.Limits = &v1alpha1.Limits{Processes: new(int32(4))}
	name := ns.CreateTool(t, tool)
	checkLimit := func(call *harness.Builder) {
		t.Helper()
		ns.Expect(t, call).Completed().Stdout(threadRefused + "4\n")
	}
	checkLimit(harness.Call(name).Script(startThreads).Args("200"))

	nothing := ns.OpenSession(t, name, v1alpha1.KeepNothing)
	checkLimit(nothing.Script(startThreads).Args("200"))
	checkLimit(nothing.Command("python3", "-c", startThreads, "200"))
	ns.Run(t, nothing.Script("import os; os.kill(os.getppid(), 9)"))
	checkLimit(nothing.Script(startThreads).Args("200"))
	nothing.Close(t)

	checkLimit(ns.OpenSession(t, name, v1alpha1.KeepEverything).Script(startThreads).Args("200"))
}

// The kernel's count of the times that it held the tool back shows the limit.
// Not parallel: a busy node shares its CPU by requests, and the tool would get too little to reach its limit, or to end in time.
func TestCPUIsLimited(t *testing.T) {
	ns := harness.NewNamespace(t)
	const spin = `
import glob, re, time
def throttled():
    stats = open((glob.glob('/sys/fs/cgroup/cpu.stat') or ['/sys/fs/cgroup/cpu/cpu.stat'])[0]).read()
    return int(re.search(r'nr_throttled (\d+)', stats)[1])
before, end = throttled(), time.process_time() + 0.3
while time.process_time() < end and throttled() == before: pass
print(throttled() > before)
`
	if harness.UnderGVisor() {
		checkControl(t, ns, spin, "False\n")
		checkPodIsThrottled(t, ns)
		return
	}
	check := ns.InEveryModeOrOnceInVM(t, harness.Python(spin).Limits(v1alpha1.Limits{CPU: "100m"}))
	checkControl(t, ns, spin, "False\n")
	check(func(t *testing.T, execution *v1alpha1.ToolExecution) {
		harness.Expect(t, execution).Completed().Stdout("True\n")
	})
}

// checkPodIsThrottled asks the node, since gVisor shows no such count. It has one limit for the tool and the setup together.
func checkPodIsThrottled(t *testing.T, ns *harness.Namespace) {
	t.Helper()
	name := ns.Create(t, harness.Shell("echo spinning; while :; do :; done").Limits(v1alpha1.Limits{CPU: "100m"}))
	receipt := ns.WaitForOutput(t, name).Status.Receipt
	got := ns.OnNode(t, receipt.NodeName, "cd /proc/1/root/sys/fs/cgroup/kubepods/*/pod"+receipt.PodUID+`; cat cpu.max
before=$(grep nr_throttled cpu.stat); while [ "$(grep nr_throttled cpu.stat)" = "$before" ]; do sleep 1; done; echo throttled`)
	if ns.Kubectl(t, "delete", "toolexecution", name); got != "60000 100000\nthrottled\n" {
		t.Errorf("the node says %q", got)
	}
}

func TestTimeIsLimited(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	const spin = `
import signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end: pass
print("survived")
`
	check := ns.InEveryModeOrOnceInVM(t, harness.Python(spin).Args("inf").Timeout(1))
	checkControl(t, ns, spin, "survived\n", "2")
	check(func(t *testing.T, execution *v1alpha1.ToolExecution) {
		harness.Expect(t, execution).Failed(v1alpha1.ReasonTimedOut).ExitCode(137).Stdout("")
	})
}
