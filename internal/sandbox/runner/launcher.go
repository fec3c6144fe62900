package runner

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/disk"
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
	Filter       filterSpec
	// Dir is the tool's working directory, if that is not the runner's. Mark is its mark, or 0.
	Dir  string
	Mark mark
	// Untraceable has the launcher refuse to go on if another process could have traced it.
	Untraceable bool
	// KeepChannel leaves the handover socket open, for a kernel's driver to talk on.
	KeepChannel bool

	// disk stays with the runner, which asks it about each fallocate. It is nil unless Filter.OnDisk is set.
	disk *disk.Watch
}

type launchFailure struct {
	Cause  wire.Cause
	Detail string
}

// noRoomToLaunch is for a launcher whose Go runtime was refused a thread, and gave up.
var noRoomToLaunch = launchFailure{wire.GuardFailed, "its launcher crashed, as it does when fewer than five of limits.processes are free"}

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
	if dumpable, _ := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0); spec.Untraceable && dumpable == 1 {
		return launchFailure{wire.GuardFailed, "its launcher could be traced, although it cannot be read; the node's fs.suid_dumpable must not be 1"}
	}
	if err := os.Chdir(cmp.Or(spec.Dir, ".")); err != nil {
		return launchFailure{wire.BadFolder, err.Error()}
	}
	path, err := findCommand(spec)
	if err != nil {
		return launchFailure{wire.BadCommand, err.Error()}
	}
	preferForOOMKill("self")
	if err := errors.Join(setRealTimeSignals(takeDefaultAction), spec.Mark.putOn(0), guardTool(spec)); err != nil {
		return launchFailure{wire.GuardFailed, err.Error()}
	}
	announceExec()
	err = unix.Exec(path, spec.Argv, spec.Env)
	return launchFailure{wire.BadCommand, fmt.Sprintf("exec: %q: %v", spec.Argv[0], err)}
}

// announceExec lets the runner tell an exec from a crash, since both close the pipe. It writes white space, which a report may
// follow. The call is raw, so that Go wants no thread for it.
func announceExec() {
	space := byte(' ')
	_, _, _ = unix.RawSyscall(unix.SYS_WRITE, failureFD, uintptr(unsafe.Pointer(&space)), 1) // An empty pipe has room.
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

// preferForOOMKill asks the kernel to kill a process before the runner. Where that cannot be set, the container's status decides.
func preferForOOMKill(process string) {
	_ = os.WriteFile("/proc/"+process+"/oom_score_adj", []byte("1000"), 0)
}

// guardTool puts the filter on the calling thread, and the limits on its process.
func guardTool(spec launchSpec) error {
	if err := installFilter(spec.Filter, handoverFD); err != nil {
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
