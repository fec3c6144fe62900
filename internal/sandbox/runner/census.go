package runner

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// toolProcesses lists every process of the container but the runner.
func toolProcesses() (pids []int) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0) // Those that were read are still right.
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil && pid != os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return pids
}

// liveCPU is the CPU time that getrusage cannot count yet: that of the tool's living processes, and of those that they reaped.
func liveCPU() (total time.Duration) {
	const processClock = 2 // The low bits of the ID that clock_getcpuclockid(3) gives.
	for _, pid := range toolProcesses() {
		var own unix.Timespec
		_ = unix.ClockGettime(int32(^pid<<3|processClock), &own) // One that has just ended leaves zero.
		_, reaped := processStat(pid)
		total += time.Duration(own.Nano()) + reaped
	}
	return total
}

// processStat returns a process's state and the CPU time of the children that it has reaped, or zeros if it is gone.
func processStat(pid int) (state string, reapedCPU time.Duration) {
	const tick = 10 * time.Millisecond
	line, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/stat"))
	// The program's name, in brackets, may hold anything.
	fields := strings.Fields(string(line[strings.LastIndexByte(string(line), ')')+1:]))
	if len(fields) < 15 {
		return "", 0
	}
	user, _ := strconv.ParseInt(fields[13], 10, 64)
	system, _ := strconv.ParseInt(fields[14], 10, 64)
	return fields[0], time.Duration(user+system) * tick
}
