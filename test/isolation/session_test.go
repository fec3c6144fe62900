package isolation

import (
	_ "embed"
	"slices"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

//go:embed testdata/traces.py
var traces string

// The traces that any kernel lets a call leave. Others depend on its version, and count wherever the control finds them.
var usualTraces = []string{
	"file in /work", "file in /tmp", "file in /dev/shm", "file in /scratch", "file in the home", "mode of the home", "edit of the driver",
	"link", "FIFO", "locked folders", "deep folders", "mode of /work", "daemon", "moving process", "shared memory", "semaphore", "message queue",
	"socket", "limit", "umask", "variable", "builtin", "preloaded module", "position in a preloaded file", "text in a preloaded file", "random seeds", "secret in memory",
}

// secret is what a call is given, and a later one looks for in its own memory.
const secret = "secret-314159265358"

// reachForTheParent tries what would let a call change every later one.
const reachForTheParent = `
import ctypes, errno, os, signal
libc, parent = ctypes.CDLL(None, use_errno=True), os.getppid()
def refused(attempt):
    try: attempt()
    except PermissionError: return True
    return False
print(libc.ptrace(0x4206, parent, None, None) < 0, refused(lambda: open(f'/proc/{parent}/mem', 'r+b')), refused(lambda: os.kill(parent, signal.SIGTSTP)))
`

// roomy is for the emulator, where the usual CPU limit makes every call slow.
func roomy(tool *harness.ToolBuilder) *harness.ToolBuilder {
	return tool.Sessions().Limits(v1alpha1.Limits{CPU: "2"})
}

func TestASessionThatKeepsNothingLeavesNoTrace(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	tool := ns.Preloading(t, roomy(harness.PythonTool()), "import numpy.random\nfile, log = open('/etc/passwd'), open('/tmp/log', 'a+')")
	tool.Spec.Sandbox.ScratchPaths = []string{"/scratch"}
	name := ns.CreateTool(t, tool)
	control := ns.CreateSession(t, name, v1alpha1.ToolSessionSpec{Keep: v1alpha1.KeepEverything})
	s := ns.OpenSession(t, name, v1alpha1.KeepNothing)
	leave := "leave"
	if harness.UnderGVisor() {
		leave = "leave-no-cycle" // It never collects a socket that was sent over itself, so that ends the session.
	}

	ns.Expect(t, control.Script(traces).Args("leave").Env("SECRET", secret)).Completed()
	kept := ns.Run(t, control.Script(traces).Args("look"))
	found := lines(kept.Status.Stdout)
	t.Logf("with keep: Everything, the next call finds: %s\n%s", strings.Join(found, "; "), kept.Status.Stderr)
	for _, trace := range usualTraces {
		if !slices.Contains(found, trace) {
			t.Errorf("the control does not find the %s, so its absence shows nothing", trace)
		}
	}
	control.Close(t)

	asCommand := func(argument string) *harness.Builder { return s.Command("python3", "-c", traces, argument) }
	for _, leaver := range []*harness.Builder{s.Script(traces).Args(leave, secret).Env("SECRET", secret), asCommand(leave)} {
		ns.Expect(t, leaver).Completed()
		ns.Expect(t, s.Script(traces).Args("look")).Completed().Stdout("")
	}
	ns.Expect(t, asCommand("look")).Completed().Stdout("")

	t.Run("random numbers differ", func(t *testing.T) {
		draw := s.Script("import random, numpy; print(random.random()); print(numpy.random.rand())")
		one, other := lines(ns.Run(t, draw).Status.Stdout), lines(ns.Run(t, draw).Status.Stdout)
		if len(one) != 2 || len(other) != 2 || one[0] == other[0] || one[1] == other[1] {
			t.Errorf("two calls drew %q and %q", one, other)
		}
	})
	t.Run("the kernel's parent is out of reach, and replaced if it is killed", func(t *testing.T) {
		ns.Expect(t, s.Script(reachForTheParent)).Completed().Stdout("True True True\n")
		pod := harness.BarePod(harness.PythonImage, "sh", "-c", `python3 -c "$0"; exit $?`, reachForTheParent)
		capable.change(&pod.Spec)
		if got := ns.Control(t, pod); got != "False False False\n" {
			t.Errorf("the control printed %q", got)
		}
		ns.Expect(t, s.Script(traces+"\nos.kill(os.getppid(), 9); signal.pause()").Args(leave)).Failed(v1alpha1.ReasonKilled)
		ns.Expect(t, s.Script(traces).Args("look")).Completed().Stdout("")
	})
	t.Run("a reset that cannot be confirmed ends the session", func(t *testing.T) {
		stubborn, named := s.Script("import os\nos.chdir('/tmp')\nfor _ in range(2100): os.mkdir('d'); os.chdir('d')"), "/tmp"
		if harness.UnderGVisor() {
			stubborn, named = s.Script(traces).Args("leave"), "Unix socket"
		}
		ns.Expect(t, stubborn).Completed()
		ns.Expect(t, s.Script("print('ran')")).Failed(v1alpha1.ReasonSessionEnded).Condition("Started", "False").MessageHas("ResetFailed")
		s.WaitEnded(t, v1alpha1.ReasonResetFailed, named)
	})
}

// launcherHunt looks at each new process for one that has yet to get the tool's guards, and that it could write into.
// Its own children are the control: it must be able to write into them. With the argument "any", each one without
// the guards counts.
const launcherHunt = `
import ctypes, errno, os, resource, subprocess, sys
libc = ctypes.CDLL(None, use_errno=True)
def field(pid, name): return next((l.split()[1] for l in open(f'/proc/{pid}/status') if l.startswith(name + ':')), None)
def open_files(pid): return resource.prlimit(pid, resource.RLIMIT_NOFILE)[1]
def can_write_into(pid):
    byte = ctypes.c_char()
    here, nowhere = (ctypes.c_size_t * 2)(ctypes.addressof(byte), 1), (ctypes.c_size_t * 2)(8, 1)
    one, zero = ctypes.c_ulong(1), ctypes.c_ulong(0)
    # The permission is checked before the address.
    return libc.process_vm_writev(pid, here, one, nowhere, one, zero) < 0 and ctypes.get_errno() == errno.EFAULT
own = subprocess.Popen(['sleep', '999'])
print('hunting', can_write_into(own.pid), flush=True)
filters = lambda pid: int(field(pid, 'Seccomp_filters') or field(pid, 'Seccomp'))
guards = min(filters('self'), 2)
seen, caught, newest = set(), set(), own.pid
while not os.path.exists('/tmp/stop'):
    for pid in [int(p) for p in os.listdir('/proc') if p.isdigit() and int(p) > newest]:
        try:
            # A process never loses a guard, so one that lacks it afterwards has lacked it all along.
            is_launcher = open(f'/proc/{pid}/cmdline', 'rb').read().endswith(b'runner\0launch\0')
            if is_launcher: seen.add(pid)
            if is_launcher and ('any' in sys.argv or can_write_into(pid)) and (filters(pid) < guards or open_files(pid) > 4096): caught.add(pid)
        except (OSError, TypeError): pass
print(len(seen) > 0, len(caught))
`

// A tool's process has the launcher's UID, and is alive when that starts.
func TestASessionsProcessCannotTakeOverALauncher(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	s := ns.OpenSession(t, ns.CreateTool(t, roomy(harness.PythonTool()).Timeout(280)), v1alpha1.KeepEverything)
	hunt := func(start func()) *v1alpha1.ToolExecution {
		call := s.Script(launcherHunt)
		if harness.UnderGVisor() {
			call = call.Args("any") // There a launcher is born with the guards, and the control is out of reach.
		}
		hunter := ns.Create(t, call)
		ns.WaitForOutput(t, hunter)
		start()
		ns.Expect(t, s.Command("touch", "/tmp/stop")).Completed()
		defer func() { ns.Expect(t, s.Command("rm", "/tmp/stop")).Completed() }()
		return ns.Wait(t, hunter)
	}
	harness.Expect(t, hunt(func() {
		for range 5 + harness.Repeats(15) {
			ns.Expect(t, s.Command("true")).Completed()
		}
	})).Completed().Stdout("hunting True\nTrue 0\n")

	// The control is a launcher that the runtime starts from the readable runner, and that waits for its orders.
	harness.Expect(t, hunt(func() {
		ns.Kubectl(t, "exec", s.Status.Receipt.PodName, "--", "sh", "-c", "sleep 3 | /.toolcell/runner launch 3<&0 2>/dev/null; true")
	})).Completed().Stdout("hunting True\nTrue 1\n")
}

// A process that is traced cannot be collected until its tracer lets it.
func TestASessionsProcessCannotHoldOffItsEndByTracing(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	s := ns.OpenSession(t, ns.CreateTool(t, roomy(harness.PythonTool())), v1alpha1.KeepEverything)
	const script = `
import ctypes, os, resource, time
libc = ctypes.CDLL(None)
libc.prctl(0x59616d61, ctypes.c_long(-1), 0, 0, 0)
if os.fork() == 0:
    resource.setrlimit(resource.RLIMIT_RSS, (1, 1))
    print(libc.ptrace(0x4206, os.getppid(), None, None))
time.sleep(999)`
	held := ns.Create(t, s.Script(script))
	ns.WaitUntil(t, held, func(s *v1alpha1.ToolExecutionStatus) bool { return s.Stdout == "0\n" })
	ns.Kubectl(t, "patch", "tex", held, "--type=merge", `--patch={"spec": {"cancel": true}}`)
	harness.Expect(t, ns.Wait(t, held)).Failed(v1alpha1.ReasonCancelled)
	s.WaitEnded(t, v1alpha1.ReasonKilled, "traces it")
}

func TestASessionAtItsMemoryLimitSaysWhatItHasLost(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	s := ns.OpenSession(t, ns.CreateTool(t, roomy(harness.PythonTool().Kernel())), v1alpha1.KeepEverything)
	greedy := ns.Run(t, s.Script("print('before'); held = [b'x' * 10_000_000 for _ in range(100)]"))
	expect := harness.Expect(t, greedy).Failed(v1alpha1.ReasonOutOfMemory).Stdout("before\n")
	// On cgroup v1 the kernel kills one process. On v2, which the VM has, it kills the container.
	if !harness.OnVM() && !greedy.Status.SessionEnded {
		expect.Lost(true, false)
		ns.Expect(t, s.Script("1")).Completed()
		return
	}
	expect.Lost(false, true).MessageHas("its state is gone")
	s.WaitEnded(t, v1alpha1.ReasonOutOfMemory, "its state is gone")
	ns.Expect(t, s.Script("1")).Failed(v1alpha1.ReasonSessionEnded).MessageHas("OutOfMemory")
}
