package runner

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// measure records what the tool used, once all of its processes have been reaped.
func measure(end *wire.End) {
	var children unix.Rusage
	if unix.Getrusage(unix.RUSAGE_CHILDREN, &children) == nil {
		end.CPUMillis = time.Duration(children.Utime.Nano() + children.Stime.Nano()).Milliseconds()
		end.PeakMemoryBytes = children.Maxrss << 10
	}
	// The first file of each pair is cgroup v2's, and the second v1's.
	if peak := cgroupValue("", "memory.peak", "memory/memory.max_usage_in_bytes"); peak > 0 {
		end.PeakMemoryBytes = peak
	}
	end.OOMKills = cgroupValue("oom_kill ", "memory.events", "memory/memory.oom_control")
	end.ScratchFull = slices.ContainsFunc([]string{wire.WorkDir, "/tmp", "/dev/shm"}, func(dir string) bool {
		var space unix.Statfs_t
		return unix.Statfs(dir, &space) == nil && space.Blocks > 0 && space.Bavail == 0
	})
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
