package runner

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// In a session that is reset, the kernel stays as the parent of each cell. It is not the tool's, so the limit of processes
// has room for it. A limit cannot be raised later, so a kernel that may serve a session starts with that room, and gives it
// up once it is put to another use.
const parentRoom = 1

// giveUpParentRoom is for a prestarted kernel that will run cells in its own process.
func giveUpParentRoom(pid int) wire.Stop {
	var limit unix.Rlimit
	err := unix.Prlimit(pid, unix.RLIMIT_NPROC, nil, &limit)
	if err == nil {
		limit.Max -= min(limit.Max, parentRoom)
		limit.Cur = min(limit.Cur, limit.Max)
		err = unix.Prlimit(pid, unix.RLIMIT_NPROC, &limit, nil)
	}
	if err != nil && !errors.Is(err, unix.ESRCH) { // That a kernel has died shows in its exit.
		return wire.Stop{Cause: wire.GuardFailed, Detail: "setting the kernel's limit of processes: " + err.Error()}
	}
	return wire.Stop{}
}
