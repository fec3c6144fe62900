package reset

import (
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// namedSockets lists the Pod's Unix sockets that have a name, by their inodes.
func namedSockets() (inodes []string) {
	const inode, name = 6, 7
	listing, _ := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(listing)) {
		// A name can hold any bytes, so a line that is not understood counts too. The heading is in the baseline.
		if fields := strings.Fields(line); len(fields) > name {
			inodes = append(inodes, fields[inode])
		} else if len(fields) != name {
			inodes = append(inodes, line)
		}
	}
	return inodes
}

// awaitOnlySockets waits for those that outlive their processes. A socket that was sent over itself does, until the kernel
// collects it, which it tries whenever another is closed.
func awaitOnlySockets(known []string) error {
	for range 400 {
		if !slices.ContainsFunc(namedSockets(), func(socket string) bool { return !slices.Contains(known, socket) }) {
			return nil
		}
		if fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0); err == nil {
			unix.Close(fd)
		}
		time.Sleep(5 * time.Millisecond)
	}
	return errors.New("a Unix socket has outlived the call's processes")
}
