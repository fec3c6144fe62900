//go:build unix

package main

import (
	"bufio"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/fakeapi"
)

// asPlugin makes the test binary the plugin, since only a process of its own can be sent a signal.
const asPlugin = "TOOLCELL_TEST_AS_PLUGIN"

func TestMain(m *testing.M) {
	if os.Getenv(asPlugin) != "" {
		main()
	}
	// If the tests themselves run under nohup, this keeps the plugin from inheriting that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	m.Run()
}

// call is a plugin that follows a running execution on a fake API server.
type call struct {
	plugin *exec.Cmd
	store  *fakeapi.Store
	// cancelled is closed by the plugin's patch.
	cancelled chan struct{}
}

func startCall(t *testing.T, launcher string) *call {
	t.Helper()
	c := &call{store: fakeapi.NewStore(), cancelled: make(chan struct{})}
	notePatch := sync.OnceFunc(func() { close(c.cancelled) })
	api := fakeapi.Serve(t, c.store, func(x *fakeapi.Exchange) {
		switch x.Verb {
		case fakeapi.VerbCreate:
			x.Object.(*v1alpha1.ToolExecution).Status = v1alpha1.ToolExecutionStatus{Phase: v1alpha1.PhaseRunning, Stdout: "begun\n"}
		case fakeapi.VerbPatch:
			notePatch()
		}
		x.Answer()
	})

	c.plugin = exec.CommandContext(t.Context(), launcher, os.Args[0], "--kubeconfig", os.DevNull, "--server", api.URL, "run", "python")
	c.plugin.Env, c.plugin.Stderr = append(os.Environ(), asPlugin+"=1"), t.Output()
	stdout, err := c.plugin.StdoutPipe()
	if err == nil {
		err = c.plugin.Start()
	}
	if err == nil {
		_, err = bufio.NewReader(stdout).ReadString('\n')
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *call) hangUp(t *testing.T) {
	t.Helper()
	if err := c.plugin.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
}

// finish ends the execution, cancelled or not.
func (c *call) finish(t *testing.T) {
	t.Helper()
	execution := c.store.List("ToolExecution", "")[0].(*v1alpha1.ToolExecution).DeepCopy()
	execution.ResourceVersion, execution.Status.Phase = "", v1alpha1.PhaseSucceeded
	if _, err := c.store.UpdateStatus(execution); err != nil {
		t.Fatal(err)
	}
}

func TestAHangUpCancelsTheCall(t *testing.T) {
	c := startCall(t, "env")
	ended := make(chan error, 1)
	go func() { ended <- c.plugin.Wait() }()
	c.hangUp(t)
	select {
	case <-c.cancelled:
	case err := <-ended:
		t.Fatalf("the plugin ended with %v, and left its call running", err)
	}
	c.hangUp(t) // Unlike a second Ctrl-C, this must not cut the wait short.
	c.finish(t)
	if err := <-ended; c.plugin.ProcessState.ExitCode() != 130 {
		t.Errorf("got %v, want exit code 130", err)
	}
}

func TestUnderNohupTheCallGoesOn(t *testing.T) {
	c := startCall(t, "nohup")
	c.hangUp(t)
	c.finish(t)
	if err := c.plugin.Wait(); err != nil {
		t.Errorf("got %v, want the tool's exit code 0", err)
	}
}
