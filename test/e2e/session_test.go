package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

const keepAll = v1alpha1.KeepEverything

// countSleeps prints how many processes sleep for so many seconds.
func countSleeps(seconds int) string {
	return fmt.Sprintf("ps -o args | grep -c '^sleep %d$' || true", seconds)
}

func TestASessionWithoutAKernelKeepsFilesAndProcesses(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	tool := harness.ShellTool().Sessions().Warm(1)
	tool.Spec.Sandbox.ScratchPaths, tool.Spec.Sandbox.Network = []string{"/home/user"}, &v1alpha1.Network{}
	name := ns.CreateTool(t, tool)
	ns.WaitWarm(t, name, 1)
	s := ns.CreateSession(t, name, v1alpha1.ToolSessionSpec{Env: []v1alpha1.EnvVar{{Name: "A", Value: new("session")}, {Name: "B", Value: new("session")}}})

	first := ns.Run(t, s.Script("echo $A $B; mkdir repo; echo one >a; echo mine >script; echo home >/home/user/h").Env("B", "call"))
	receipt := first.Status.Receipt
	harness.Expect(t, first).Completed().Stdout("session call\n").Files("a", "script").Start(v1alpha1.StartSession).
		That(receipt.SessionUID == string(s.UID) && receipt.Keep == keepAll && first.Status.Sequence > 0, "the session in the receipt")
	if s.WaitReady(t); s.Status.Receipt.Start != v1alpha1.StartWarm || s.Status.Receipt.PodUID != receipt.PodUID {
		t.Errorf("the session has the receipt %+v", s.Status.Receipt)
	}
	ns.Kubectl(t, "delete", "tool", name)

	t.Run("files stay, and only a call's own are its outputs", func(t *testing.T) {
		ns.Expect(t, s.Script("cat a script /home/user/h; echo $B; echo two >b")).Completed().Stdout("one\nmine\nhome\nsession\n").Files("b")
		ns.Expect(t, s.Command("ls")).Completed().Stdout("a\nb\nrepo\nscript\n").Files()
		ns.Expect(t, s.Shell("mkfifo pipe; ln -s /etc/passwd link")).Completed()
		ns.Expect(t, s.Command("cat", "pipe", "link").File("pipe", "1").File("link", "2")).Completed().Stdout("12")
	})
	t.Run("a call chooses its folder", func(t *testing.T) {
		ns.Expect(t, s.Script("pwd; cp in out").File("in", "x").In("repo")).Completed().Stdout("/work/repo\n").Files("out")
		ns.Expect(t, s.Command("pwd").In("/etc")).Completed().Stdout("/etc\n")
		ns.Expect(t, s.Command("pwd").In("typo")).Failed(v1alpha1.ReasonInvalidInput).MessageHas("no such file").Condition("Started", "False")
		ns.Expect(t, s.Command("true").In("/proc/1").Outputs("*")).Failed(v1alpha1.ReasonInvalidInput).MessageHas("workingDir")
		ns.Expect(t, s.Command("no-such-program")).Failed(v1alpha1.ReasonCommandNotFound).Condition("Started", "False")
	})
	t.Run("a server outlives its call, and may write on", func(t *testing.T) {
		ns.Expect(t, s.Script("(until [ -e go ]; do sleep 0.1; done; seq 100000 && seq 100000 >&2 && httpd -f -p 8080) & echo started")).Completed().Stdout("started\n")
		ns.Expect(t, s.Shell("touch go; until wget -Y off -qO- localhost:8080/a 2>/dev/null; do sleep 0.1; done")).Completed().Stdout("one\n").Stderr("")
	})
	t.Run("a timeout kills a command's descendants and no others", func(t *testing.T) {
		ns.Expect(t, s.Shell("sleep 701 &")).Completed()
		ns.Expect(t, s.Shell("(env -i setsid sleep 702 &); sleep 702").Timeout(1)).Failed(v1alpha1.ReasonTimedOut).ExitCode(137)
		ns.Expect(t, s.Shell(countSleeps(701)+";"+countSleeps(702))).Completed().Stdout("1\n0\n")
	})
	t.Run("scripts wait for each other, and commands run beside", func(t *testing.T) {
		held := ns.Create(t, s.Script("until [ -e free ]; do sleep 0.1; done; echo 1 >>order"))
		next := ns.Create(t, s.Script("echo 2 >>order; cat order"))
		ns.WaitUntil(t, next, func(s *v1alpha1.ToolExecutionStatus) bool { return strings.Contains(s.Message, "its turn") })
		ns.Expect(t, s.Command("touch", "free")).Completed()
		harness.Expect(t, ns.Wait(t, next)).Completed().Stdout("1\n2\n")
		harness.Expect(t, ns.Wait(t, held)).Completed()
	})
	t.Run("deleting a call stops it", func(t *testing.T) {
		running := ns.Create(t, s.Script("echo up; sleep 703"))
		ns.WaitForOutput(t, running)
		ns.Kubectl(t, "delete", "tex", running)
		ns.Expect(t, s.Script(countSleeps(703))).Completed().Stdout("0\n")
	})
	t.Run("closing ends the call that runs, and refuses the next", func(t *testing.T) {
		running := ns.Create(t, s.Script("echo up; sleep 704"))
		ns.WaitForOutput(t, running)
		s.Close(t)
		harness.Expect(t, ns.Wait(t, running)).Failed(v1alpha1.ReasonSessionEnded).Stdout("up\n").Condition("Started", "True").Lost(false, true)
		ns.Expect(t, s.Script("true")).Failed(v1alpha1.ReasonSessionEnded).MessageHas("Closed").Condition("Started", "False").Lost(false, true)
		if lines := harness.AuditLines(t, s.UID); s.Status.Calls != 21 || len(lines) != 21+2 {
			t.Errorf("the session counts %d calls, and has %d audit lines with theirs", s.Status.Calls, len(lines))
		}
	})
}

func TestASessionsKernelKeepsVariables(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	s := ns.OpenSession(t, ns.CreateTool(t, harness.PythonTool().Kernel("fractions").Sessions()), keepAll)
	ns.Expect(t, s.Script("import asyncio, os, subprocess, sys, time\nx = 41\ndef f(): return 1 / 0\nserver = subprocess.Popen(['sleep', '801'])")).Completed()
	stillThere := func(t *testing.T) {
		ns.Expect(t, s.Script("x + 1, server.poll()")).Completed().Displays("=> (42, None)").Lost(false, false)
	}

	t.Run("an error or an exit ends only the cell", func(t *testing.T) {
		ns.Expect(t, s.Script("f()")).Raised("ZeroDivisionError").StderrHas("def f(): return 1 / 0")
		ns.Expect(t, s.Script("exit(3)")).Failed(v1alpha1.ReasonNonZeroExit).ExitCode(3)
		ns.Expect(t, s.Script("sys.stdout.close(); os.close(2)")).Completed()
		ns.Expect(t, s.Script("print('out'); print('err', file=sys.stderr)")).Completed().Stdout("out\n").Stderr("err\n")
		stillThere(t)
	})
	t.Run("each cell has its own input, arguments, variables and folder", func(t *testing.T) {
		const show = "print(sys.stdin.read(1), sys.argv[1:], os.getenv('A'), os.getcwd())"
		ns.Expect(t, s.Script(show).Stdin("12").Args("a").Env("A", "b").In("/tmp")).Completed().Stdout("1 ['a'] b /tmp\n")
		ns.Expect(t, s.Script(show)).Completed().Stdout(" [] None /work\n")
	})
	t.Run("a module that a command wrote is imported once", func(t *testing.T) {
		ns.Expect(t, s.Shell("echo 'print(\"loading\")' >main.py")).Completed()
		ns.Expect(t, s.Script("import main")).Completed().Stdout("loading\n")
		ns.Expect(t, s.Script("import main")).Completed().Stdout("")
	})
	t.Run("tasks and workers see earlier cells", func(t *testing.T) {
		ns.Expect(t, s.Script("task = asyncio.create_task(asyncio.sleep(0.1, 7))\nawait asyncio.sleep(0)\ndef add(n): return x + n")).Completed()
		ns.Expect(t, s.Script("import multiprocessing\nwith multiprocessing.Pool(2) as pool: print(pool.map(add, [1]), await task)")).Completed().Stdout("[42] 7\n")
	})
	t.Run("a timeout or a cancel interrupts the cell and its processes", func(t *testing.T) {
		ns.Expect(t, s.Script("!sleep 802\nprint('went on')").Timeout(1)).Failed(v1alpha1.ReasonTimedOut).Stdout("").StderrHas("KeyboardInterrupt").Lost(false, false)
		running := ns.Create(t, s.Script("print('up')\nwhile True: pass"))
		ns.WaitForOutput(t, running)
		patchSpec(t, ns, running, `{"cancel": true}`)
		harness.Expect(t, ns.Wait(t, running)).Failed(v1alpha1.ReasonCancelled).Lost(false, false)
		ns.Expect(t, s.Shell(countSleeps(802))).Stdout("0\n")
		stillThere(t)
	})
	t.Run("a cell that will not stop costs the variables, and not the files", func(t *testing.T) {
		const stubborn = "open('kept', 'w').close()\nwhile True:\n  try: time.sleep(9)\n  except BaseException: pass"
		ns.Expect(t, s.Script(stubborn).Timeout(1)).Failed(v1alpha1.ReasonTimedOut).MessageHas("variables are gone").Lost(true, false)
		ns.Expect(t, s.Script("open('kept'); x")).Raised("NameError").Lost(false, false)
		ns.Expect(t, s.Shell(countSleeps(801))).Stdout("1\n")
	})
	t.Run("a loss is told to the next cell if its own was deleted", func(t *testing.T) {
		// Without its main thread, the kernel hears no interrupt. It is then started beside a file that hides a module.
		const headless = "import ctypes, threading, time\nopen('numbers.py', 'w').write('1 / 0')\nthreading.Thread(target=time.sleep, args=[999]).start()\n"
		running := ns.Create(t, s.Script(headless+"print('up'); ctypes.CDLL(None).pthread_exit(0)"))
		ns.WaitForOutput(t, running)
		ns.Kubectl(t, "delete", "tex", running)
		ns.Expect(t, s.Script("1")).Completed().Lost(true, false)
	})
	t.Run("a kernel that died between cells is reported by the next", func(t *testing.T) {
		ns.Expect(t, s.Shell("p=$(pidof python3); kill -9 $p; while [ -e /proc/$p ]; do sleep 0.1; done")).Completed()
		ns.Expect(t, s.Script("1")).Completed().Lost(true, false).MessageHas("without the earlier variables")
	})
}

func TestSessionsThatCannotBeOpenedOrCalledSayWhy(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	plain, tool := ns.CreateTool(t, harness.ShellTool()), ns.CreateTool(t, harness.ShellTool().Sessions())
	ns.CreateSession(t, plain, v1alpha1.ToolSessionSpec{}).WaitEnded(t, v1alpha1.ReasonInvalidInput, "allows no sessions")
	ns.CreateSession(t, tool, v1alpha1.ToolSessionSpec{LifetimeSeconds: new(int32(3601))}).WaitEnded(t, v1alpha1.ReasonInvalidInput, "at most 3600")

	s := ns.CreateSession(t, tool, v1alpha1.ToolSessionSpec{TTLSecondsAfterFinished: new(int32(-1))}).WaitReady(t)
	namesake, otherTool, outside := s.Script("true"), s.Script("true"), s.Command("true")
	namesake.Spec.SessionRef.UID, otherTool.Spec.ToolRef.Name, outside.Spec.SessionRef = "another", plain, nil
	ns.Expect(t, namesake).Failed(v1alpha1.ReasonSessionNotFound).Condition("Started", "False").Lost(false, true)
	ns.Expect(t, otherTool).Failed(v1alpha1.ReasonInvalidInput).MessageHas(tool)
	ns.Expect(t, outside).Failed(v1alpha1.ReasonInvalidInput).MessageHas("sessionRef")

	running := ns.Create(t, s.Script("echo up; sleep 99"))
	ns.WaitForOutput(t, running)
	s.Patch(t, `{"lifetimeSeconds": 1}`)
	harness.Expect(t, ns.Wait(t, running)).Failed(v1alpha1.ReasonSessionEnded).MessageHas("Expired")
	s.WaitEnded(t, v1alpha1.ReasonExpired, "its state is gone").Patch(t, `{"ttlSecondsAfterFinished": 0}`)
	ns.Kubectl(t, "wait", "--for=delete", "tses/"+s.Name, "--timeout=2m")
}

func TestEachCallOfASessionReportsItsOwnEgress(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	server := ns.WebServer(t, "web")
	policy := ns.Policy(t, v1alpha1.ToolPolicySpec{Egress: &v1alpha1.EgressGrant{Hosts: []string{server.Host}, PrivateCIDRs: []string{server.CIDR()}}})
	tool := harness.PythonTool().Kernel().Sessions()
	tool.Spec.Sandbox.Network = &v1alpha1.Network{Allow: []string{server.Host}}
	s := ns.OpenSession(t, ns.CreateTool(t, tool), keepAll)
	fetch := fmt.Sprintf("import urllib.request\nfor _ in range(%%d): urllib.request.urlopen('http://%s/').read()", server.Host)
	for _, requests := range []int64{2, 0, 1} {
		execution := ns.Run(t, s.Script(fmt.Sprintf(fetch, requests)))
		egress := execution.Status.Egress
		harness.Expect(t, execution).Completed().
			That((requests == 0 && len(egress) == 0) || (len(egress) == 1 && egress[0].Requests == requests && egress[0].BytesReceived >= requests*harness.WebPageBytes),
				"%d requests, got %+v", requests, egress)
	}
	ns.Kubectl(t, "patch", "toolpolicy", policy, "--type=merge", `--patch={"spec": {"egress": {"hosts": ["other.test"]}}}`)
	if egress := s.WaitEnded(t, v1alpha1.ReasonPolicyDenied, server.Host).Status.Egress; len(egress) != 1 || egress[0].Requests != 3 {
		t.Errorf("the session's tallies are %+v", egress)
	}
}

func TestALongCommandShowsItsRecentOutput(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	// stderr ends within limits.output, and stdout far beyond it.
	held := ns.Hold(t, harness.Shell("seq 20000 >&2; seq 200000; echo latest\n"+harness.ShellHold))
	live := ns.WaitUntil(t, held.Execution.Name, func(s *v1alpha1.ToolExecutionStatus) bool {
		return s.StdoutTail != nil && strings.HasSuffix(s.StdoutTail.Text, "latest\n") && s.StderrTail != nil && strings.HasSuffix(s.StderrTail.Text, "20000\n")
	}).Status
	finished := held.Release(t)
	s := finished.Status
	harness.Expect(t, finished).Completed().That(s.StdoutTail == nil && strings.HasSuffix(s.Stdout, "199999\n200000\nlatest\n"), "the end in stdout, and no tail").
		That(live.StdoutTail.Offset+int64(len(live.StdoutTail.Text)) == *s.StdoutBytes, "a tail that ends where the stream does").
		That(s.Stderr[live.StderrTail.Offset:] == live.StderrTail.Text, "a tail that is at its offset")
}
