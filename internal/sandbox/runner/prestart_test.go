package runner_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// withOwnProc gives a sandbox a /proc that shows its own processes, as a container has. gVisor's always does.
func withOwnProc(sandbox func(string, []string, ...string) *exec.Cmd) func(string, []string, ...string) *exec.Cmd {
	return func(dir string, env []string, argv ...string) *exec.Cmd {
		cmd := sandbox(dir, env, argv...)
		if cmd.SysProcAttr != nil {
			cmd.Path, cmd.Args = probePath, append([]string{probePath, "mount-proc"}, argv...)
			cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWNS
			cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
		}
		return cmd
	}
}

// prestart returns once the tool is ready, or has failed.
func (c *cell) prestart(job *wire.Job) wire.Readiness {
	c.t.Helper()
	c.send(wire.Order{Prestart: &wire.Prestart{Job: *job}})
	return c.awaitReadiness(func(r wire.Readiness) bool { return r.Ready || r.Cause != "" })
}

func (c *cell) awaitReadiness(wanted func(wire.Readiness) bool) wire.Readiness {
	c.t.Helper()
	return *c.await(func(f wire.Frame) bool { return f.State != nil && f.State.Prestart != nil && wanted(*f.State.Prestart) }).State.Prestart
}

func TestAPrestartedToolRunsOnceAndKeepsAllOfItsOutput(t *testing.T) {
	c := startIn(t, withOwnProc(sandboxed))
	job := shell("echo before; echo log >&2; echo ran >>count; cat")
	if got := c.prestart(job); !got.Ready {
		t.Fatalf("got %+v", got)
	}
	c.send(wire.Order{Prestart: &wire.Prestart{Job: *job}})
	if c.state(); len(c.seen) > 0 {
		t.Fatalf("frames came before any job: %+v", c.seen)
	}
	job.Stdin = []byte(" {}")
	if o := c.run(job); o.ExitCode != 0 || o.stdout != "before\n {}" || o.stderr != "log\n" || len(o.files) != 1 || string(o.files[0].Data) != "ran\n" {
		t.Errorf("got %+v", o)
	}
}

func TestWhatCameBeforeTheJobIsNotCounted(t *testing.T) {
	c := startIn(t, withOwnProc(sandboxed))
	// The shell spins for a second of CPU in a child that it reaps, and sleeps for longer than idleness is taken for waiting.
	job := shell("sh -c 'ulimit -t 1; while :; do :; done'; " + byRuntime("sleep 1.5", "true") + "; touch loaded; read input; times")
	if got := c.prestart(job); !got.Ready {
		t.Fatalf("got %+v", got)
	}
	_, err := os.Stat(filepath.Join(c.dir, "loaded"))
	must(t, err)
	job.TimeoutMillis = 900
	// The last line of times is the children's, and is the control.
	if o := c.run(job); o.Cause != "" || o.CPUMillis > 500 || strings.HasPrefix(strings.Split(o.stdout, "\n")[1], "0m0.0") {
		t.Errorf("got %+v", o)
	}
}

func TestAPrestartedToolThatEndsEarlySaysWhyAndTakesNoJob(t *testing.T) {
	for name, want := range map[string]struct {
		job               *wire.Job
		cause             wire.Cause
		detail, lastWords string
	}{
		"an exit":           {shell("echo out; yes | head -c 1000000 >&2; echo broken >&2; sleep 999 & exit 3"), wire.NotWaiting, "exited with code 3", "y\nbroken"},
		"a clean exit":      {shell("echo usage"), wire.NotWaiting, "exited with code 0", "usage"},
		"a signal":          {shell("kill -TERM $$"), wire.NotWaiting, "signal 15", ""},
		"a missing command": {command("no-such-program"), wire.BadCommand, "no-such-program", ""},
		"no seal":           {networked("cat"), wire.Unsealed, "never checked", ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := startIn(t, withOwnProc(sandboxed))
			got := c.prestart(want.job)
			if got.Ready || got.Cause != want.cause || !strings.Contains(got.Detail, want.detail) || !strings.HasSuffix(got.LastWords, want.lastWords) || len(got.LastWords) > 600 {
				t.Errorf("got %+v", got)
			}
			if o := c.run(want.job); o.Started || o.Cause != want.cause {
				t.Errorf("got %+v", o)
			}
		})
	}
}

func TestAPrestartedToolThatDiesWhileItWaitsIsNoLongerReady(t *testing.T) {
	c := startIn(t, withOwnProc(sandboxed))
	must(t, syscall.Mkfifo(filepath.Join(c.dir, "go"), 0o644))
	// Opened first, since gVisor shows a process as running while it waits to open a FIFO of the host.
	trigger, err := os.OpenFile(filepath.Join(c.dir, "go"), os.O_RDWR, 0)
	must(t, err)
	defer trigger.Close()
	if got := c.prestart(shell("(read line <go; kill $$) & read input")); !got.Ready {
		t.Fatalf("got %+v", got)
	}
	_, err = trigger.WriteString("\n")
	must(t, err)
	if got := c.awaitReadiness(func(r wire.Readiness) bool { return !r.Ready }); got.Cause != wire.NotWaiting {
		t.Errorf("got %+v", got)
	}
}

func TestAPrestartedToolDiesWithAJobThatNeverStarts(t *testing.T) {
	const script = "exec 3>alive; echo >&3; read input; echo ran"
	otherLimits := shell(script)
	otherLimits.Limits.Processes--
	for cause, order := range map[wire.Cause]wire.Order{wire.Cancelled: {Cancel: true}, wire.GuardFailed: {Job: otherLimits}} {
		c := startIn(t, withOwnProc(sandboxed))
		dead := c.watch()
		if got := c.prestart(shell(script)); !got.Ready || dead() {
			t.Fatalf("got %+v", got)
		}
		c.send(order)
		if o := c.end(); o.Started || o.Cause != cause || o.stdout != "" {
			t.Errorf("got %+v", o)
		}
		eventually(t, "the tool is dead", dead)
	}
}

func TestABrokenSealKillsAToolThatWaits(t *testing.T) {
	open, closed := ports(t)
	proxy, canary := vouchFor(t, closed)
	c := startIn(t, withOwnProc(onLoopback))
	dead := c.watch()
	c.verdict(wire.SealOrder{Proxy: proxy})
	if got := c.prestart(networked("exec 3>alive; echo >&3; read input")); !got.Ready || dead() {
		t.Fatalf("got %+v", got)
	}
	canary.Store(open)
	if got := c.awaitReadiness(func(r wire.Readiness) bool { return !r.Ready }); got.Cause != wire.Unsealed || !dead() {
		t.Errorf("got %+v", got)
	}
}
