package reset

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ipcKind is one kind of System V object. POSIX objects are files, in /dev/shm and /dev/mqueue.
type ipcKind struct {
	// name is that of its listing in /proc/sysvipc.
	name string
	// control makes its system call.
	control func(id, command uintptr, buffer unsafe.Pointer) unix.Errno
	// infoCommand fills a structure, read here as C ints, whose usageFields are all 0 only if there is no object.
	infoCommand uintptr
	usageFields []int
}

var ipcKinds = []ipcKind{
	// These are the two halves of the total of pages. Where Linux has the count of segments, gVisor has the last ID.
	{"shm", threeArguments(unix.SYS_SHMCTL), 14, []int{2, 3}},
	{"msg", threeArguments(unix.SYS_MSGCTL), 12, []int{0}},
	{"sem", func(id, command uintptr, buffer unsafe.Pointer) unix.Errno {
		_, _, errno := unix.Syscall6(unix.SYS_SEMCTL, id, 0, command, uintptr(buffer), 0, 0)
		return errno
	}, 19, []int{7}},
}

func threeArguments(call uintptr) func(id, command uintptr, buffer unsafe.Pointer) unix.Errno {
	return func(id, command uintptr, buffer unsafe.Pointer) unix.Errno {
		_, _, errno := unix.Syscall(call, id, command, uintptr(buffer))
		return errno
	}
}

// guessedIDs is how many IDs are tried where there is no listing. gVisor has none, and counts its IDs up from 0.
const guessedIDs = 1 << 17

func removeIPCObjects() error {
	for _, kind := range ipcKinds {
		if !kind.inUse() {
			continue
		}
		listing, err := os.ReadFile("/proc/sysvipc/" + kind.name)
		for line := range strings.Lines(string(listing)) {
			if fields := strings.Fields(line); len(fields) > 1 {
				if id, err := strconv.ParseUint(fields[1], 10, 31); err == nil {
					kind.remove(uintptr(id))
				}
			}
		}
		for id := uintptr(0); err != nil && id < guessedIDs; id++ {
			if kind.remove(id) && !kind.inUse() {
				break
			}
		}
		if kind.inUse() {
			return fmt.Errorf("a System V object (%s) could not be removed", kind.name)
		}
	}
	return nil
}

// inUse is false where the call is refused, since the tool is refused it too.
func (k ipcKind) inUse() bool {
	info := new([32]int32)
	if k.control(0, k.infoCommand, unsafe.Pointer(info)) != 0 {
		return false
	}
	return slices.ContainsFunc(k.usageFields, func(field int) bool { return info[field] != 0 })
}

func (k ipcKind) remove(id uintptr) (removed bool) { return k.control(id, unix.IPC_RMID, nil) == 0 }
