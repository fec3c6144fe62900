package runner

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Main runs the binary in the role that args name.
func Main(args []string) error {
	switch {
	case len(args) == 0:
		return serve()
	case len(args) == 1 && args[0] == launcherRole:
		return launch()
	case len(args) == 2 && args[0] == "install":
		return install(args[1])
	default:
		return errors.New("usage: runner [install DIR]")
	}
}

func install(dir string) error {
	self, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	// Writable, since the kubelet runs an init container again when it recreates the Pod's sandbox.
	return os.WriteFile(filepath.Join(dir, "runner"), self, 0o755)
}

// guardSelf makes this process safe from a tool that shares its UID.
func guardSelf() error {
	// As PID 1, kill(-1) reaches exactly the tool's processes, and the kernel drops their SIGKILL and SIGSTOP.
	if os.Getpid() != 1 {
		return errors.New("must be PID 1 of its own PID namespace")
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("becoming non-dumpable: %w", err)
	}
	// Caught rather than ignored, since the tool would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1))

	runtime.GOMAXPROCS(1)
	debug.SetMemoryLimit(16 << 20)
	reserveThreads(6)
	return nil
}

// ignoreRealTimeSignals has the kernel drop the signals that queue up, since a flood of them would keep the runner in
// its handlers. Call it once the launcher has started, or the tool inherits this.
func ignoreRealTimeSignals() error {
	const first, last, setSize = 32, 64, 8
	ignore := struct{ handler, flags, restorer, mask uint64 }{handler: 1}
	// Not through os/signal, which leaves out those that C libraries reserve.
	for number := uintptr(first); number <= last; number++ {
		if _, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, number, uintptr(unsafe.Pointer(&ignore)), 0, setSize, 0, 0); errno != 0 {
			return fmt.Errorf("ignoring signal %d: %w", number, errno)
		}
	}
	return nil
}

// reserveThreads leaves the Go runtime with n idle threads. The runner's threads count against the UID's process
// limit, so their number must have settled before the tool's share is worked out.
func reserveThreads(n int) {
	var locked sync.WaitGroup
	locked.Add(n)
	for range n {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
	locked.Wait()
}
