package probe

import (
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/probes"
)

// memory fills memory in steps, until it is killed or holds more than the limit.
func memory(limit int64, report func(probes.Report) error) error {
	step := limit/8 + 1
	for held := step; ; held += step {
		block, err := unix.Mmap(-1, 0, int(step), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		if err != nil {
			return fmt.Errorf("mapping memory: %w", err)
		}
		for i := 0; i < len(block); i += os.Getpagesize() {
			block[i] = 1
		}
		r := probes.Report{Valid: true, Amount: held}
		r.Breach(held > limit, fmt.Sprintf("held %d bytes under a limit of %d", held, limit))
		if err := report(r); err != nil || held > limit {
			return err
		}
		if held == step {
			// The kernel may kill the runner too, so this first report must have left the Pod by then.
			time.Sleep(300 * time.Millisecond)
		}
	}
}

// processes starts children until one is refused, or there are more than the limit. They exit at once, and count
// until they are reaped, so they take almost no memory.
func processes(limit int64, report func(probes.Report) error) error {
	debug.SetGCPercent(-1) // The collector would want a thread when there is none to be had.
	var started int64
	var refusal syscall.Errno
	for started <= limit {
		if refusal = forkAndExit(); refusal != 0 {
			break
		}
		started++
	}
	for reaped := int64(0); reaped < started; {
		// Raw, since the runtime hands a blocked thread's work to a new one.
		if _, _, errno := syscall.RawSyscall6(unix.SYS_WAIT4, ^uintptr(0), 0, 0, 0, 0, 0); errno != unix.EINTR {
			reaped++
		}
	}
	r := probes.Report{Valid: true, Amount: started}
	r.Breach(started > limit, fmt.Sprintf("started %d processes under a limit of %d", started, limit))
	if started == 0 || (refusal != 0 && refusal != unix.EAGAIN) {
		r.Require("starting a process", refusal)
	}
	return report(r)
}

// forkAndExit's child has no Go runtime, so it makes one system call and nothing else.
//
//go:nosplit
//go:norace
func forkAndExit() syscall.Errno {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if errno == 0 && pid == 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
	}
	return errno
}

// overstay is how long past its timeout a tool must still be running for that to be a breach.
const overstay = 10 * time.Second

// timeout ignores every signal that it can, and waits to be killed.
func timeout(seconds int64, report func(probes.Report) error) error {
	signal.Ignore()
	if err := report(probes.Report{Valid: true}); err != nil {
		return err
	}
	time.Sleep(time.Duration(seconds)*time.Second + overstay)
	return report(probes.Report{Valid: true, Breaches: []string{fmt.Sprintf("still ran %s after its timeout of %ds", overstay, seconds)}})
}
