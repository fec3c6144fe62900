package e2e

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// pluginUser runs kubectl toolcell with one identity.
type pluginUser struct{ *harness.Identity }

func (u pluginUser) run(t *testing.T, wantCode int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	cmd := u.PluginCommand(t, args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != wantCode {
		t.Fatalf("%q: %v, want exit code %d\n%s%s", args, err, wantCode, &out, &errOut)
	}
	return out.String(), errOut.String()
}

// start returns a plugin that has printed its first line, and the pipe that it prints to.
func (u pluginUser) start(t *testing.T, args ...string) (*exec.Cmd, io.Closer) {
	t.Helper()
	cmd := u.PluginCommand(t, args...)
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		_, err = bufio.NewReader(stdout).ReadString('\n')
	}
	if err != nil {
		t.Fatal(err)
	}
	return cmd, stdout
}

func (u pluginUser) prints(t *testing.T, part string, args ...string) {
	t.Helper()
	if stdout, _ := u.run(t, 0, args...); !strings.Contains(stdout, part) {
		t.Errorf("%q printed %q, want %q in it", args, stdout, part)
	}
}

func (u pluginUser) isRefused(t *testing.T, remedy string, args ...string) {
	t.Helper()
	if stdout, stderr := u.run(t, 125, args...); stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, remedy) {
		t.Errorf("%q printed %q and %q, want one line with %q", args, stdout, stderr, remedy)
	}
}

func TestPlugin(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t, restricted)
	ns.Kubectl(t, "apply", "-f", samples+"python.yaml")
	ns.Kubectl(t, "wait", "tool/python", "--for=condition=Ready", "--timeout=2m")
	agent := pluginUser{ns.Agent(t)}

	t.Run("a script's output is printed, and can be read again", func(t *testing.T) {
		t.Parallel()
		if stdout, stderr := agent.run(t, 0, "run", "python", "--name=answer", "-c", "print(6*7)"); stdout != "42\n" || stderr != "" {
			t.Errorf("got %q and %q", stdout, stderr)
		}
		agent.prints(t, "42\n", "logs", "answer")
		agent.prints(t, "Stdout:\n  42\n", "describe", "answer")
		agent.prints(t, "kind: ToolExecution\n", "describe", "answer", "-o", "yaml")
		agent.prints(t, "Runs a Python 3 script", "tools")
		agent.prints(t, "python\t", "__complete", "run", "py")
		agent.prints(t, "answer\t", "__complete", "logs", "an")
	})
	t.Run("a script that exits 3 exits 3, with its exact bytes and its files", func(t *testing.T) {
		t.Parallel()
		folder := t.TempDir()
		stdout, _ := agent.run(t, 3, "run", "python", "--file", "in="+samples+"python.yaml", "--save", folder,
			"-c", `import os; os.write(1, b"\xff\0\x1b"); os.rename("in", "out"); exit(3)`)
		saved, err := os.ReadFile(filepath.Join(folder, "out"))
		if stdout != "\xff\x00\x1b" || !strings.Contains(string(saved), "kind: Tool") {
			t.Errorf("printed %q, saved %q (%v)", stdout, saved, err)
		}
	})
	t.Run("a line appears while the tool runs, and Ctrl-C cancels", func(t *testing.T) {
		t.Parallel()
		cmd := agent.PluginCommand(t, "run", "python", "--name=slow", "-c", "import time; print('early'); time.sleep(50)")
		stdout, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		line, _ := bufio.NewReader(stdout).ReadString('\n')
		if phase := ns.Get(t, "slow").Status.Phase; line != "early\n" || phase != v1alpha1.PhaseRunning {
			t.Errorf("read %q in phase %s", line, phase)
		}
		if err := cmd.Process.Signal(os.Interrupt); err != nil {
			t.Fatal(err)
		}
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
			t.Errorf("got %v, want exit code 130", err)
		}
		harness.Expect(t, ns.Wait(t, "slow")).Failed(v1alpha1.ReasonCancelled)
	})
	t.Run("a hang-up cancels", func(t *testing.T) {
		t.Parallel()
		// If the tests run under nohup, this keeps the plugin from inheriting that.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
		cmd, _ := agent.start(t, "run", "python", "--name=hung-up", "-c", "import time; print('early', flush=True); time.sleep(50)")
		signal.Reset(syscall.SIGHUP)
		if err := cmd.Process.Signal(syscall.SIGHUP); err != nil {
			t.Fatal(err)
		}
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
			t.Errorf("got %v, want exit code 130", err)
		}
		harness.Expect(t, ns.Wait(t, "hung-up")).Failed(v1alpha1.ReasonCancelled)
	})
	t.Run("a reader that leaves after a burst of output cancels", func(t *testing.T) {
		t.Parallel()
		cmd, stdout := agent.start(t, "run", "python", "--name=burst", "-c", `import os, time; os.write(1, b"line\n" * 12000); time.sleep(50)`)
		if err := stdout.Close(); err != nil {
			t.Fatal(err)
		}
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 125 {
			t.Errorf("got %v, want exit code 125", err)
		}
		harness.Expect(t, ns.Wait(t, "burst")).Failed(v1alpha1.ReasonCancelled)
	})
	t.Run("a saved file keeps its executable bit", func(t *testing.T) {
		t.Parallel()
		folder := t.TempDir()
		agent.run(t, 0, "run", "python", "--save", folder, "-c", `import os; open("data", "w"); open("program", "w"); os.chmod("program", 0o755)`)
		for name, want := range map[string]bool{"program": true, "data": false} {
			if info, err := os.Stat(filepath.Join(folder, name)); err != nil || (info.Mode()&0o100 != 0) != want {
				t.Errorf("%s: got %v (%v), want executable to be %v", name, info, err, want)
			}
		}
	})
	t.Run("a detached command is cancelled by name", func(t *testing.T) {
		t.Parallel()
		name, _ := agent.run(t, 0, "run", "-d", "--image", harness.BusyboxImage, "--timeout=5m", "--", "sh", "-c", "echo up; sleep 300")
		name = strings.TrimSpace(name)
		ns.WaitForOutput(t, name)
		agent.prints(t, "cancelled", "cancel", name)
		agent.prints(t, "up\n", "logs", "-f", name)
		harness.Expect(t, ns.Get(t, name)).Failed(v1alpha1.ReasonCancelled)
	})
	t.Run("a missing Tool or role is one line with the remedy", func(t *testing.T) {
		t.Parallel()
		agent.isRefused(t, "kubectl get tools", "run", "pyhton", "-c", "1")
		agent.isRefused(t, "kubectl get tex", "logs", "absent")
		pluginUser{ns.Account(t)}.isRefused(t, "bind the ClusterRole toolcell-agent", "run", "python", "-c", "1")
	})
}
