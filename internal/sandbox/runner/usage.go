package runner

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/setup"
)

// counters only grow over the container's life, so a job's share is what they gain while it runs.
type counters struct {
	cpu      time.Duration
	oomKills int64
}

func readCounters() counters {
	children := childrenUsage()
	return counters{
		cpu: time.Duration(children.Utime.Nano() + children.Stime.Nano()),
		// The first file of each pair is cgroup v2's, and the second v1's.
		oomKills: cgroupValue("oom_kill ", "memory.events", "memory/memory.oom_control"),
	}
}

func childrenUsage() (usage unix.Rusage) {
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &usage) // A kernel that refuses leaves zeros.
	return usage
}

// readSessionCounters counts the processes that are still alive too, whichever call they belong to.
func readSessionCounters() counters {
	c := readCounters()
	if all := containerCPU(); all > 0 && setup.OnLinux() {
		c.cpu = all
	} else {
		c.cpu += liveCPU()
	}
	return c
}

// measure records what the tool used.
func measure(end *wire.End, before, after counters) {
	end.CPUMillis, end.OOMKills = max(after.cpu-before.cpu, 0).Milliseconds(), after.oomKills-before.oomKills
	// gVisor's figures leave out its own memory, which counts against the limit.
	if setup.OnLinux() {
		end.PeakMemoryBytes = cmp.Or(cgroupValue("", "memory.peak", "memory/memory.max_usage_in_bytes"), childrenUsage().Maxrss<<10)
	}
	end.ScratchFull = slices.ContainsFunc([]string{wire.WorkDir, "/tmp", "/dev/shm"}, func(dir string) bool {
		var space unix.Statfs_t
		return unix.Statfs(dir, &space) == nil && space.Blocks > 0 && space.Bavail == 0
	})
}

// firstReport is how long a tool runs before its usage is first reported. Each later pause is a quarter of its age.
const firstReport = 100 * time.Millisecond

// reportUsage sends what the tool has used so far, until stop returns. On cgroup v2 and under gVisor, running out of
// memory kills the runner with the tool, and the last report is all that the manager has.
func reportUsage(began time.Time, emit Emit) (stop func()) {
	before, stopping := containerCPU(), make(chan struct{})
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for {
			select {
			case <-stopping:
				return
			case <-time.After(max(firstReport, time.Since(began)/4)):
				emit(wire.Frame{Usage: &wire.Usage{
					DurationMillis: time.Since(began).Milliseconds(), CPUMillis: (containerCPU() - before).Milliseconds(),
				}})
			}
		}
	})
	return func() {
		close(stopping)
		reporting.Wait()
	}
}

// containerCPU counts processes that still run, which getrusage does not.
func containerCPU() time.Duration {
	return cmp.Or(time.Duration(cgroupValue("usage_usec ", "cpu.stat"))*time.Microsecond, time.Duration(cgroupValue("", "cpuacct/cpuacct.usage")))
}

// cgroupValue returns the number after prefix in the first of the container's cgroup files that has one, or 0.
func cgroupValue(prefix string, files ...string) int64 {
	for _, file := range files {
		content, _ := os.ReadFile("/sys/fs/cgroup/" + file) // A missing file has no lines.
		for line := range strings.Lines(string(content)) {
			if text, ok := strings.CutPrefix(line, prefix); ok {
				if value, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil {
					return value
				}
			}
		}
	}
	return 0
}
