package runner_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// runtimeVariable, set to runsc, has every test of the package start its sandboxes under gVisor.
const runtimeVariable = "RUNNER_TEST_RUNTIME"

var underGVisor = os.Getenv(runtimeVariable) == "runsc"

// byRuntime picks what to expect where the kernels differ.
func byRuntime[T any](linux, gVisor T) T {
	if underGVisor {
		return gVisor
	}
	return linux
}

func TestTheSuitePassesUnderGVisor(t *testing.T) {
	suite := exec.CommandContext(t.Context(), os.Args[0], "-test.skip=^"+t.Name()+"$", "-test.timeout=8m")
	suite.Env = append(os.Environ(), runtimeVariable+"=runsc")
	if output, err := suite.CombinedOutput(); err != nil {
		t.Errorf("%v; to repeat a test, set %s=runsc\n%s", err, runtimeVariable, output)
	}
}

// Linux drops a SIGKILL that PID 1 gets from its own namespace. gVisor delivers it, and the tool dies too.
func TestAToolThatKillsTheRunnerGainsNothing(t *testing.T) {
	c := start(t)
	dead := c.watch()
	job := shell("exec 3>alive; echo >&3; kill -KILL 1; sleep 999")
	job.TimeoutMillis = byRuntime(1000, job.TimeoutMillis)
	c.send(wire.Order{Job: job})
	eventually(t, "the tool is dead", dead)
	if !underGVisor {
		if o := c.end(); o.Cause != wire.TimedOut {
			t.Errorf("got %+v", o)
		}
		return
	}
	for frame := range c.frames {
		if frame.End != nil {
			t.Errorf("a dead runner reported %+v", frame.End)
		}
	}
	if err := c.cmd.Wait(); c.cmd.ProcessState.ExitCode() != 137 {
		t.Errorf("the container ended with %v, want 137", err)
	}
}

// A stopped runner has no timer. Linux drops the signal. gVisor would deliver it, so there the filter refuses it.
func TestAToolCannotStopTheRunner(t *testing.T) {
	for _, probe := range []string{"stop", "stop-thread"} {
		job := shell(probePath + " " + probe + "; sleep 999")
		job.TimeoutMillis = 3000
		if o := start(t).run(job); o.Cause != wire.TimedOut || o.stdout != byRuntime("<nil>", "operation not permitted") {
			t.Errorf("%s: got %+v", probe, o)
		}
	}
}

// The sandboxes on Linux have no /proc of their own; test/isolation asks the same of a real container.
func TestWhatGVisorShowsOfTheRunner(t *testing.T) {
	for name, c := range map[string]struct{ probe, want string }{
		"the runner cannot be traced":          {"trace", "operation not permitted"},
		"the runner's memory cannot be opened": {"memory-file", "permission denied"},
		"the runner's stdin can be opened":     {"orders", "<nil>"},
		"the runner's stdout can be opened":    {"frames", "<nil>"},
	} {
		t.Run(name, func(t *testing.T) {
			if o := startIn(t, gVisor).run(command(probePath, c.probe)); o.stdout != c.want {
				t.Errorf("got %+v", o)
			}
			if control, err := gVisor(workDir(t), nil, probePath, "parent", c.probe).Output(); string(control) != "<nil>" {
				t.Errorf("without the runner the probe gives %q, %v", control, err)
			}
		})
	}
}

// gVisor is sandboxed for runsc. The host's root is the image, and only dir can be written.
func gVisor(dir string, env []string, argv ...string) *exec.Cmd {
	type object = map[string]any
	config, err := json.Marshal(object{
		"ociVersion": "1.0.2",
		"root":       object{"path": "/", "readonly": true},
		"process": object{
			"args": argv, "env": env, "cwd": dir, "noNewPrivileges": true,
			"user": object{"uid": 1000, "gid": 1000}, "capabilities": object{},
		},
		"mounts": []object{
			{"destination": scratch, "source": scratch, "type": "bind", "options": []string{"ro"}},
			{"destination": dir, "source": dir, "type": "bind", "options": []string{"rw"}},
		},
	})
	if err != nil {
		panic(err)
	}
	bundle, err := os.MkdirTemp(scratch, "bundle")
	if err == nil {
		err = os.WriteFile(filepath.Join(bundle, "config.json"), config, 0o600)
	}
	if err != nil {
		panic(err)
	}
	// The tests learn from a FIFO on the host that processes have died.
	return exec.Command("runsc", "--root="+bundle, "--network=none", "--ignore-cgroups", "--host-fifo=open",
		"run", "--bundle="+bundle, filepath.Base(bundle))
}
