package runner

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Java, psutil and ifconfig ask about network interfaces by ioctl, on a UDP socket that they never send on. The filter
// refers that one form of the socket call to the runner, which hands the tool a Unix socket in its place. The kernel
// answers those questions on any socket, and this one can reach no IP address.

// The structures of seccomp_unotify(2), which x/sys lacks.
type (
	referral struct {
		id         uint64
		pid, flags uint32
		call       [64]byte
	}
	referralAnswer struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
	addedDescriptor struct {
		id                                 uint64
		flags, source, target, targetFlags uint32
	}
)

// serveStandIns answers the calls that the filter refers to listener, until no process has the filter.
func serveStandIns(listener int) {
	// Non-blocking, so that Go waits for it without a thread, which would count against the tool's process limit.
	_ = unix.SetNonblock(listener, true)
	file := os.NewFile(uintptr(listener), "seccomp listener")
	defer file.Close()
	conn, err := file.SyscallConn()
	if err != nil {
		return
	}
	_ = conn.Read(func(fd uintptr) (done bool) { // Once the listener is closed, the kernel refuses those calls.
		for {
			// The ioctl that receives would block, whatever the descriptor's flags.
			events := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
			if _, err := unix.Poll(events, 0); err == nil && events[0].Revents&unix.POLLIN == 0 {
				return events[0].Revents&unix.POLLHUP != 0
			} else if err == nil {
				answerReferral(fd)
			}
		}
	})
}

func answerReferral(listener uintptr) {
	var asked referral
	if _, errno := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &asked); errno != 0 {
		return // The caller has been killed or interrupted.
	}
	// Before Linux 5.9 no descriptor can be added, and the call is refused like any other for UDP.
	answer := referralAnswer{id: asked.id, errno: -int32(unix.EACCES)}
	if standIn, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0); err == nil {
		defer unix.Close(standIn)
		if fd, errno := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &addedDescriptor{id: asked.id, source: uint32(standIn)}); errno == 0 {
			answer.value, answer.errno = int64(fd), 0
		}
	}
	_, _ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &answer) // It fails if the caller no longer waits.
}

func ioctl[T any](fd, request uintptr, argument *T) (uintptr, unix.Errno) {
	result, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(unsafe.Pointer(argument)))
	return result, errno
}
