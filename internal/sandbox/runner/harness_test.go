package runner_test

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// patience ends a test that would otherwise hang.
const patience = time.Minute

// jobID names the job of every order that names no other.
const jobID = "job-1"

// scratch holds the programs and working directories, where the sandbox's UID can reach them.
var scratch, runnerPath, probePath string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "runner-test"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	runnerPath, probePath = filepath.Join(scratch, "runner"), filepath.Join(scratch, "probe")
	build := exec.Command("go", "build", "-o", scratch, "../../../cmd/runner", "./testdata/probe")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, output))
	}
	if err := os.Chmod(scratch, 0o755); err != nil {
		panic(err)
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func workDir(t *testing.T) string {
	dir, err := os.MkdirTemp(scratch, "work")
	must(t, err)
	must(t, os.Chmod(dir, 0o777))
	return dir
}

// cell is a running runner, and what it has said. Its stdout is read only while a test awaits a frame.
type cell struct {
	t        *testing.T
	cmd      *exec.Cmd
	dir      string
	stdin    io.Writer
	frames   chan wire.Frame
	instance string
	seen     []wire.Frame
}

func start(t *testing.T, env ...string) *cell { return startIn(t, sandboxed, env...) }

func startIn(t *testing.T, sandbox func(dir string, env []string, argv ...string) *exec.Cmd, env ...string) *cell {
	c := &cell{t: t, dir: workDir(t), frames: make(chan wire.Frame)}
	c.cmd = sandbox(c.dir, append(env, c.podVariable()), runnerPath)
	c.cmd.Stderr = os.Stderr
	stdout, err := c.cmd.StdoutPipe()
	must(t, err)
	c.stdin, err = c.cmd.StdinPipe()
	must(t, err)
	must(t, c.cmd.Start())
	t.Cleanup(func() {
		_ = c.cmd.Process.Kill() // It may have exited.
		for range c.frames {
		}
		_ = c.cmd.Wait()
	})
	go func() {
		defer close(c.frames)
		for frame := range wire.Frames(stdout) {
			c.frames <- frame
		}
	}()
	c.instance = c.state().Instance
	return c
}

// podVariable differs for each sandbox, since it names a socket, and some share a network.
func (c *cell) podVariable() string { return wire.PodUIDVariable + "=" + c.dir }

func (c *cell) send(order wire.Order) {
	c.t.Helper()
	order.Instance, order.JobID = c.instance, cmp.Or(order.JobID, jobID)
	must(c.t, wire.WriteOrder(c.stdin, order))
}

func (c *cell) await(wanted func(wire.Frame) bool) wire.Frame {
	c.t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case frame, ok := <-c.frames:
			if !ok {
				c.t.Fatalf("the runner died: %v", c.cmd.Wait())
			}
			if frame.State == nil && frame.Declined == "" {
				if c.seen = append(c.seen, frame); frame.Seq != int64(len(c.seen)) || frame.JobID != jobID {
					c.t.Fatalf("frame %d has number %d, of job %q", len(c.seen), frame.Seq, frame.JobID)
				}
			}
			if wanted(frame) {
				return frame
			}
		case <-timeout:
			c.t.Fatal("the frame did not come")
		}
	}
}

// state also shows that the runner has read every earlier order.
func (c *cell) state() wire.Frame {
	c.t.Helper()
	must(c.t, wire.WriteOrder(c.stdin, wire.Order{}))
	return c.await(func(f wire.Frame) bool { return f.State != nil })
}

type outcome struct {
	wire.End
	// stdout and stderr are the bytes that were sent, without regard to gaps.
	stdout, stderr string
	files          []wire.File
}

func (c *cell) end() outcome {
	c.t.Helper()
	o := outcome{End: *c.await(func(f wire.Frame) bool { return f.End != nil }).End}
	for _, f := range c.seen {
		switch {
		case f.File != nil:
			o.files = append(o.files, *f.File)
		case f.Output != nil && f.Output.Stream == wire.Stdout:
			o.stdout += string(f.Output.Data)
		case f.Output != nil:
			o.stderr += string(f.Output.Data)
		}
	}
	return o
}

func (c *cell) run(job *wire.Job) outcome {
	c.t.Helper()
	c.send(wire.Order{Job: job})
	return c.end()
}

func command(argv ...string) *wire.Job {
	return &wire.Job{Argv: argv, TimeoutMillis: 10 * patience.Milliseconds(), Limits: wire.Limits{
		CPUMillis: 500, MemoryBytes: 256 << 20, ScratchBytes: 64 << 20, OutputBytes: 256 << 10, Processes: 64,
	}}
}

func shell(script string) *wire.Job { return command("sh", "-c", script) }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	poll, timeout := time.Tick(5*time.Millisecond), time.After(patience)
	for !holds() {
		select {
		case <-poll:
		case <-timeout:
			t.Fatalf("still waiting until %s", what)
		}
	}
}
