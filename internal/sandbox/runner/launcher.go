package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/kernel"
)

// Go cannot run code between fork and exec. So the runner starts a copy of itself, the launcher, which puts the
// tool's guards on itself and then execs the tool.
const (
	launcherRole = "launch"
	specFD       = 3
	failureFD    = 4
	handoverFD   = kernel.ChannelFD
)

const maxOpenFiles = 4096

type launchSpec struct {
	Argv, Env []string
	Limits    wire.Limits
	// OtherThreads have the tool's UID, and are not the tool's.
	OtherThreads int
	// TCPFamily is the address family in which the tool may use TCP, or 0 for none.
	TCPFamily uint32
	// KeepChannel leaves the handover socket open, for a kernel's driver to talk on.
	KeepChannel bool
}

type launchFailure struct {
	Cause  wire.Cause
	Detail string
}

// launch returns only if the tool could not be started.
func launch() error {
	runtime.LockOSThread() // The seccomp filter belongs to the thread that execs.
	unix.CloseOnExec(specFD)
	unix.CloseOnExec(failureFD)
	var spec launchSpec
	if err := json.NewDecoder(os.NewFile(specFD, "spec")).Decode(&spec); err != nil {
		return err
	}
	if !spec.KeepChannel {
		unix.CloseOnExec(handoverFD)
	}
	return json.NewEncoder(os.NewFile(failureFD, "failure")).Encode(become(spec))
}

func become(spec launchSpec) launchFailure {
	path, err := findCommand(spec)
	if err != nil {
		return launchFailure{wire.BadCommand, err.Error()}
	}
	if err := guardTool(spec); err != nil {
		return launchFailure{wire.GuardFailed, err.Error()}
	}
	err = unix.Exec(path, spec.Argv, spec.Env)
	return launchFailure{wire.BadCommand, fmt.Sprintf("exec: %q: %v", spec.Argv[0], err)}
}

func findCommand(spec launchSpec) (string, error) {
	if len(spec.Argv) == 0 {
		return "", errors.New("the command is empty")
	}
	if err := os.Setenv("PATH", lookUp(spec.Env, "PATH")); err != nil {
		return "", err
	}
	return exec.LookPath(spec.Argv[0])
}

func guardTool(spec launchSpec) error {
	// Asks the kernel to kill the tool before the runner. Where it cannot be set, the container's status decides.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)

	if err := installFilter(spec.TCPFamily, handoverFD); err != nil {
		return fmt.Errorf("installing the seccomp filter: %w", err)
	}
	for _, limit := range []struct {
		resource int
		value    int64
	}{
		{unix.RLIMIT_CORE, 0},
		{unix.RLIMIT_NOFILE, maxOpenFiles},
		// Counted per UID, and each Pod has its own. It comes last, since it may leave Go no room for a thread.
		{unix.RLIMIT_NPROC, spec.Limits.Processes + int64(spec.OtherThreads)},
	} {
		var current unix.Rlimit
		if err := unix.Getrlimit(limit.resource, &current); err != nil {
			return fmt.Errorf("reading resource limit %d: %w", limit.resource, err)
		}
		value := min(uint64(limit.value), current.Max)
		if err := unix.Setrlimit(limit.resource, &unix.Rlimit{Cur: value, Max: value}); err != nil {
			return fmt.Errorf("setting resource limit %d: %w", limit.resource, err)
		}
	}
	return nil
}
