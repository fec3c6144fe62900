package setup

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func TestPrepareCanBeRepeated(t *testing.T) {
	root := t.TempDir()
	locked := filepath.Join(root, filepath.Dir(wire.TerminationLog))
	t.Cleanup(func() { _ = os.Chmod(locked, 0o700) }) // So that it can be removed.
	if err := errors.Join(os.MkdirAll(filepath.Join(root, wire.SetupDir), 0o755), Prepare(root), Prepare(root)); err != nil {
		t.Fatal(err)
	}
	passwd, err := os.ReadFile(filepath.Join(root, wire.SetupDir, wire.PasswdFile))
	if want := fmt.Sprintf("toolcell:x:%d:%d:toolcell:/tmp/home:/bin/sh\n", os.Getuid(), os.Getgid()); err != nil || !strings.HasPrefix(string(passwd), want) {
		t.Errorf("got %q, %v; want it to begin with %q", passwd, err, want)
	}
	if info, err := os.Stat(locked); err != nil || info.Mode().Perm() != 0 {
		t.Errorf("the termination log's folder is %v, %v", info, err)
	}
}

func TestTheFamilyOfTheClustersServicesComesFirst(t *testing.T) {
	for service, wantIPv4 := range map[string]bool{"10.96.0.1": true, "": true, "api.example": true, "fd00::1": false} {
		if got := addressOrder(service); strings.Contains(got, "::ffff:0:0/96") != wantIPv4 {
			t.Errorf("%q: got %q", service, got)
		}
	}
}

func TestTheSetupStaysUntilTheRunnerHasEnded(t *testing.T) {
	const dirVariable = "SETUP_TEST_RUNNER_DIR"
	if dir := os.Getenv(dirVariable); dir != "" {
		if Join(dir) == 0 {
			t.Fatal("the setup has reported no threads")
		}
		return
	}
	dir, ended := t.TempDir(), make(chan error, 1)
	go func() { ended <- stay(dir) }()
	for poll := time.Tick(time.Millisecond); ; <-poll {
		if len(ended) > 0 {
			t.Fatalf("the setup ended before there was a runner: %v", <-ended)
		}
		if _, err := os.Stat(filepath.Join(dir, threadsFile)); err == nil {
			break
		}
	}
	runner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	runner.Env = append(os.Environ(), dirVariable+"="+dir)
	if output, err := runner.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
