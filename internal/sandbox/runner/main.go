package runner

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/setup"
)

// Main runs the binary in the role that args name.
func Main(args []string) error {
	switch {
	case len(args) == 0:
		return serve()
	case len(args) == 1 && args[0] == launcherRole:
		return launch()
	default:
		return errors.New("usage: runner [setup | await-setup | install DIR | transfer | true | probe NAME ARGUMENT]")
	}
}

// checkTerminationLog fails in a Pod where the tool could write a file of the node's disk, since nothing bounds its size.
func checkTerminationLog() error {
	for _, name := range []string{wire.TerminationLog, "/dev/termination-log"} {
		if unix.Access(name, unix.W_OK) == nil {
			return wire.TerminationLogWritable
		}
	}
	return nil
}

// guardSelf makes this process safe from a tool that shares its UID.
func guardSelf() error {
	// As PID 1, kill(-1) reaches exactly the tool's processes, and the kernel drops their SIGKILL and SIGSTOP.
	if os.Getpid() != 1 {
		return wire.NotPID1
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("%w: becoming non-dumpable: %w", wire.CannotGuardItself, err)
	}
	// Caught rather than ignored, since the tool would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1))

	runtime.GOMAXPROCS(1)
	debug.SetMemoryLimit(16 << 20)
	setup.ReserveThreads(6)
	return nil
}

// What the kernel can do with a signal that has no handler.
const takeDefaultAction, ignoreSignal = 0, 1

// setRealTimeSignals decides on the signals that queue up. The runner ignores them, since a flood would keep it in its
// handlers. A launcher undoes that, or the tool would inherit it.
func setRealTimeSignals(handler uint64) error {
	const first, last, setSize = 32, 64, 8
	action := struct{ handler, flags, restorer, mask uint64 }{handler: handler}
	// Not through os/signal, which leaves out those that C libraries reserve.
	for number := uintptr(first); number <= last; number++ {
		if _, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, number, uintptr(unsafe.Pointer(&action)), 0, setSize, 0, 0); errno != 0 {
			return fmt.Errorf("%w: setting the action of signal %d: %w", wire.CannotGuardItself, number, errno)
		}
	}
	return nil
}
