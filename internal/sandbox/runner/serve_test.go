package runner_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func TestEnds(t *testing.T) {
	type summary struct {
		Started        bool
		Cause          wire.Cause
		Code, Signal   int32
		Stdout, Stderr string
	}
	with := func(job *wire.Job, stdin string, files ...wire.File) *wire.Job {
		job.Stdin, job.Files = []byte(stdin), files
		return job
	}
	for name, c := range map[string]struct {
		job  *wire.Job
		want summary
	}{
		"the streams and the exit code are reported": {shell("printf x; printf y >&2; exit 3"), summary{Started: true, Code: 3, Stdout: "x", Stderr: "y"}},
		"bytes are exact":                           {shell(`printf '\177\377\000'`), summary{Started: true, Stdout: "\x7f\xff\x00"}},
		"arguments are not expanded":                {command("echo", "$$ $(HOME)"), summary{Started: true, Stdout: "$$ $(HOME)\n"}},
		"stdin arrives and ends":                    {with(command("wc", "-c"), strings.Repeat("x", 190000)), summary{Started: true, Stdout: "190000\n"}},
		"stdin need not be read":                    {with(command("true"), strings.Repeat("x", 190000)), summary{Started: true}},
		"the streams can be opened by name":         {shell("echo a >/dev/stdout; echo b >/dev/stderr"), summary{Started: true, Stdout: "a\n", Stderr: "b\n"}},
		"a signal gives 128 and its number":         {shell("kill -TERM $$"), summary{Started: true, Code: 143, Signal: 15}},
		"SIGPIPE is not ignored":                    {shell("yes | head -n1"), summary{Started: true, Stdout: "y\n"}},
		"real-time signals are not ignored":         {shell("kill -40 $$"), summary{Started: true, Code: 168, Signal: 40}},
		"a background child does not delay the end": {shell("sleep 999 & echo ok"), summary{Started: true, Stdout: "ok\n"}},
		"a file of the call can be the command":     {with(command("./in/x"), "", wire.File{Name: "in/x", Data: []byte("#!/bin/sh\necho hi")}), summary{Started: true, Stdout: "hi\n"}},
		"a missing command never starts":            {command("no-such-program"), summary{Cause: wire.BadCommand}},
		"an empty command never starts":             {command(), summary{Cause: wire.BadCommand}},
		"a file that is no program never starts":    {with(command("./x"), "", wire.File{Name: "x", Data: []byte{0}}), summary{Cause: wire.BadCommand}},
		"a file outside the directory is refused":   {with(command("true"), "", wire.File{Name: "../x"}), summary{Cause: wire.BadFiles}},
	} {
		t.Run(name, func(t *testing.T) {
			o := start(t).run(c.job)
			if diff := cmp.Diff(c.want, summary{o.Started, o.Cause, o.ExitCode, o.Signal, o.stdout, o.stderr}); diff != "" {
				t.Errorf("%s\n%s", o.Detail, diff)
			}
		})
	}
}

func TestARunnerTakesOneJobAndExitsWhenTold(t *testing.T) {
	c := start(t)
	c.send(wire.Order{Job: shell("echo first")})
	if o := c.run(shell("echo second")); o.stdout != "first\n" {
		t.Errorf("stdout is %q", o.stdout)
	}
	last := int64(len(c.seen))
	for _, offer := range []struct {
		order wire.Order
		want  wire.Declined
	}{
		{wire.Order{JobID: jobID, Job: shell("echo third")}, wire.AlreadyTaken},
		{wire.Order{JobID: "another", Job: shell("echo third")}, wire.Busy},
		{wire.Order{JobID: "another", Cancel: true}, wire.Busy},
	} {
		c.state() // This passes over any earlier answer.
		c.send(offer.order)
		if f := c.await(func(wire.Frame) bool { return true }); f.Declined != offer.want || f.JobID != offer.order.JobID {
			t.Errorf("%+v is answered by %+v", offer.order, f)
		}
	}
	c.send(wire.Order{Cancel: true})
	if diff := cmp.Diff(&wire.State{PodUID: c.dir, Jobs: []wire.JobState{{ID: jobID, LastSeq: last}}}, c.state().State); diff != "" {
		t.Error(diff)
	}
	c.send(wire.Order{Exit: true})
	for frame := range c.frames {
		t.Errorf("a frame followed the end: %+v", frame)
	}
	must(t, c.cmd.Wait())
}

func TestOrdersForAnotherInstanceAreOnlyAnswered(t *testing.T) {
	c, other := start(t), start(t).instance
	for _, order := range []wire.Order{{Job: shell("echo wrong")}, {Cancel: true}, {Exit: true}} {
		order.Instance, order.JobID = other, jobID
		must(t, wire.WriteOrder(c.stdin, order))
		if f := c.await(func(wire.Frame) bool { return true }); f.State == nil || f.Instance != c.instance {
			t.Fatalf("the answer is %+v", f)
		}
	}
	if o := c.run(shell("echo right")); o.stdout != "right\n" {
		t.Errorf("stdout is %q", o.stdout)
	}
}

func TestACancellationRulesOutALaterJob(t *testing.T) {
	c := start(t)
	c.send(wire.Order{Cancel: true})
	if o := c.run(shell("echo ran")); o.End != (wire.End{Cause: wire.Cancelled}) || c.state().State.Jobs[0].LastSeq != 1 {
		t.Errorf("got %+v", o)
	}
}

func TestACancellationOfAnotherJobLeavesTheToolAlone(t *testing.T) {
	c := start(t)
	c.send(wire.Order{Job: shell("while ! test -e go; do sleep 0.01; done; echo done")})
	c.send(wire.Order{JobID: "another", Cancel: true})
	c.await(func(f wire.Frame) bool { return f.Declined == wire.Busy })
	must(t, os.WriteFile(filepath.Join(c.dir, "go"), nil, 0o644))
	if o := c.end(); o.Cause != "" || o.stdout != "done\n" {
		t.Errorf("got %+v", o)
	}
}

func TestACancellationKillsTheToolAndKeepsItsOutput(t *testing.T) {
	c := start(t)
	c.send(wire.Order{Job: shell("trap '' TERM; echo up; sleep 999")})
	c.await(func(f wire.Frame) bool { return f.Output != nil })
	c.send(wire.Order{Cancel: true})
	if o := c.end(); !o.Started || o.Cause != wire.Cancelled || o.ExitCode != 137 || o.stdout != "up\n" {
		t.Errorf("got %+v", o)
	}
}

// watch opens a FIFO named alive, and returns a check that the processes which wrote to it are all dead.
func (c *cell) watch() (dead func() bool) {
	path := filepath.Join(c.dir, "alive")
	must(c.t, syscall.Mkfifo(path, 0o666))
	must(c.t, os.Chmod(path, 0o666))
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	must(c.t, err)
	c.t.Cleanup(func() { syscall.Close(fd) })
	wrote := false
	return func() bool {
		for {
			n, _ := syscall.Read(fd, make([]byte, 64))
			if n <= 0 {
				return wrote && n == 0
			}
			wrote = true
		}
	}
}

func TestTheTimeoutHoldsWhileNobodyReadsTheRunner(t *testing.T) {
	c := start(t)
	dead := c.watch()
	job := shell("exec 3>alive; echo >&3; exec yes")
	job.TimeoutMillis, job.Limits.OutputBytes = 1500, 1<<20
	c.send(wire.Order{Job: job})
	eventually(t, "the tool is dead", dead)
	if o := c.end(); o.Cause != wire.TimedOut || o.ExitCode != 137 || !strings.HasPrefix(o.stdout, "y\ny\n") {
		t.Errorf("got %+v", o.End)
	}
}

func TestNoDescendantOutlivesTheEnd(t *testing.T) {
	c := start(t)
	dead := c.watch()
	if o := c.run(shell("exec 3>alive; echo >&3; (setsid sleep 999 &); sleep 999 &")); o.ExitCode != 0 || !dead() {
		t.Errorf("a process is left, or the tool failed: %+v", o)
	}
}

func TestEnvironment(t *testing.T) {
	job := command("env")
	job.Env, job.Limits.CPUMillis = []string{"A=job=$B", "USER=me"}, 1500
	o := start(t, "A=image", "B=image", "HOME=/root", "PATH=/usr/bin:/bin", "KUBERNETES_SERVICE_HOST=x").run(job)
	want := "A=job=$B B=image EMAIL=toolcell@sandbox.invalid HOME=/tmp LANG=C.UTF-8 LOGNAME=toolcell MKL_NUM_THREADS=2 NUMEXPR_NUM_THREADS=2 OMP_NUM_THREADS=2 " +
		"OPENBLAS_NUM_THREADS=2 PATH=/usr/bin:/bin PYTHONUNBUFFERED=1 USER=me"
	if diff := cmp.Diff(strings.Fields(want), strings.Fields(o.stdout)); diff != "" {
		t.Error(diff)
	}
}

func TestTheRunnerRefusesToServeUnlessItIsPID1(t *testing.T) {
	output, err := sandboxed(workDir(t), nil, "/bin/sh", "-c", runnerPath+"; exit $?").CombinedOutput()
	if err == nil || !strings.Contains(string(output), "PID 1") {
		t.Errorf("got %v: %s", err, output)
	}
}

func TestInstallCopiesTheRunnerAndCanBeRepeated(t *testing.T) {
	dir := workDir(t)
	// The kubelet runs an init container again when it recreates a Pod's sandbox.
	for range 2 {
		if output, err := sandboxed(dir, nil, runnerPath, "install", dir).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	path, err := exec.LookPath(filepath.Join(dir, "runner"))
	must(t, err)
	want, _ := os.ReadFile(runnerPath)
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the copy differs: %v", err)
	}
}
