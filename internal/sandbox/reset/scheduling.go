package reset

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// restoreScheduling undoes the two changes that the tool's filter lets it make to another process, and that the next call
// would inherit: its CPUs and its I/O priority. A kernel that refuses either here has refused the tool too.
func restoreScheduling(pid int) {
	const oneThread, noPriority = 1, 0
	var anyCPU unix.CPUSet
	anyCPU.Fill()
	threads, _ := os.ReadDir(fmt.Sprint("/proc/", pid, "/task"))
	for _, thread := range threads {
		if id, err := strconv.Atoi(thread.Name()); err == nil {
			_ = unix.SchedSetaffinity(id, &anyCPU)
			_, _, _ = unix.Syscall(unix.SYS_IOPRIO_SET, oneThread, uintptr(id), noPriority)
		}
	}
}
