package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A prestarted Function has no way to say that it is ready, so the runner looks. Linux shows a thread that is blocked
// reading the pipe. It does not show what an event loop waits for, and gVisor shows no system calls at all. Such a tool
// counts as ready once it has been idle for a while.
const (
	lookInterval = 20 * time.Millisecond
	idleTime     = time.Second
	// idleCPU is what a runtime's own timers may use in that time.
	idleCPU = 5 * time.Millisecond
)

// awaitStdinRead closes ready once the tool seems to wait for its input.
func awaitStdinRead(ctx context.Context, stdin *os.File) (ready <-chan struct{}) {
	waits := make(chan struct{})
	go func() {
		pipe, _ := stdin.Stat() // Without it, no file is the same.
		idleSince, cpuThen := time.Now(), liveCPU()
		for ; ctx.Err() == nil; time.Sleep(lookInterval) {
			processes := toolProcesses()
			if cpu := liveCPU(); (cpu-cpuThen).Abs() > idleCPU || slices.ContainsFunc(processes, runsOrSleeps) {
				idleSince, cpuThen = time.Now(), cpu
			}
			if time.Since(idleSince) >= idleTime || slices.ContainsFunc(processes, func(pid int) bool { return isReading(pid, pipe) }) {
				close(waits)
				return
			}
		}
	}()
	return waits
}

// runsOrSleeps says that a process will go on by itself.
func runsOrSleeps(pid int) bool {
	state, _ := processStat(pid)
	call, _, _ := blockedIn(fmt.Sprint("/proc/", pid))
	return state == "R" || state == "D" || call == unix.SYS_NANOSLEEP || call == unix.SYS_CLOCK_NANOSLEEP
}

func isReading(pid int, pipe os.FileInfo) bool {
	threads, _ := filepath.Glob(fmt.Sprint("/proc/", pid, "/task/*")) // The pattern is valid.
	return slices.ContainsFunc(threads, func(thread string) bool {
		call, fd, blocked := blockedIn(thread)
		if !blocked || (call != unix.SYS_READ && call != unix.SYS_READV) {
			return false
		}
		file, err := os.Stat(fmt.Sprint(thread, "/fd/", fd))
		return err == nil && os.SameFile(file, pipe)
	})
}

// blockedIn returns the system call that a thread waits in, and its first argument. thread is its folder in /proc.
func blockedIn(thread string) (call int, argument uint64, blocked bool) {
	line, _ := os.ReadFile(thread + "/syscall") // An empty line fails below.
	_, err := fmt.Sscanf(string(line), "%d %v", &call, &argument)
	return call, argument, err == nil
}
