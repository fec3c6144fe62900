package runner

import (
	"time"

	"golang.org/x/sys/unix"
)

// A mark tells the processes of one call of a session from all others, so that its timeout kills no more than its own.
//
// It is kept in RLIMIT_RSS, which no kernel enforces. Every descendant inherits it, through setsid, a double fork and a
// cleared environment. Unlike a subreaper it takes no process out of the tool's limit, and it can be put on a kernel anew
// for each cell. Code that means to can change it; only the session's end is sure to kill that.
type mark uint64

// firstMark is far above any memory, for the sake of a program that reads the limit.
const firstMark mark = 1 << 60

// putOn marks a process, or the caller for pid 0. The zero mark changes nothing.
func (m mark) putOn(pid int) error {
	if m == 0 {
		return nil
	}
	return unix.Prlimit(pid, unix.RLIMIT_RSS, &unix.Rlimit{Cur: uint64(m), Max: unix.RLIM_INFINITY}, nil)
}

func (m mark) isOn(pid int) bool {
	var limit unix.Rlimit
	return unix.Prlimit(pid, unix.RLIMIT_RSS, nil, &limit) == nil && limit.Cur == uint64(m)
}

// kill returns once the processes with the mark are dead, except for spared, or after about a second.
func (m mark) kill(spared int) {
	for range 500 {
		living := false
		for _, pid := range toolProcesses() {
			if pid != spared && m.isOn(pid) {
				state, _ := processStat(pid)
				living = unix.Kill(pid, unix.SIGKILL) == nil && state != "Z" || living
			}
		}
		if !living {
			return
		}
		time.Sleep(2 * time.Millisecond)
	}
}
