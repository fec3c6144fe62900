package runner

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/sandbox/disk"
)

// A filter sees only the arguments of a call, and can only allow or refuse it. Where that is too coarse for ordinary
// programs, it refers the call to the runner.

// The structures of seccomp_unotify(2), which x/sys lacks. The fields that the runner has no use for have no name.
type (
	referral struct {
		id      uint64
		pid, _  uint32
		call, _ uint32
		_       uint64
		args    [6]uint64
	}
	referralAnswer struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
	addedDescriptor struct {
		id              uint64
		_, source, _, _ uint32
	}
)

// serveReferrals answers the calls that the filter refers to listener, until no process has the filter. work is nil
// unless the working directory is on the node's disk.
func serveReferrals(listener int, work *disk.Watch) {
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
				answerReferral(fd, work)
			}
		}
	})
}

func answerReferral(listener uintptr, work *disk.Watch) {
	var asked referral
	if _, errno := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &asked); errno != 0 {
		return // The caller has been killed or interrupted.
	}
	if asked.call == unix.SYS_SOCKET {
		answer(listener, standInAnswer(listener, asked.id))
		return
	}
	if asked.call == unix.SYS_FALLOCATE {
		if work == nil || !work.Reserve(int64(asked.args[3])) {
			answer(listener, referralAnswer{id: asked.id, errno: -int32(unix.ENOSPC)})
		} else if !answer(listener, referralAnswer{id: asked.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}) {
			answer(listener, referralAnswer{id: asked.id, errno: -int32(unix.EOPNOTSUPP)})
		}
		return
	}
	// The other calls change a thread's limits or scheduling. libzmq and pthreads name their own thread by its ID. That
	// is the one ID that cannot come to be a thread of the runner before the call goes on.
	target := asked.args[0]
	if asked.call == unix.SYS_SETPRIORITY {
		target = asked.args[1]
	}
	allowed := false
	if uint32(target) == asked.pid {
		allowed = answer(listener, referralAnswer{id: asked.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE})
	}
	if !allowed {
		answer(listener, referralAnswer{id: asked.id, errno: -int32(unix.EPERM)})
	}
}

// answer fails if the caller no longer waits, or the kernel is too old for this kind of answer.
func answer(listener uintptr, a referralAnswer) (taken bool) {
	_, errno := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &a)
	return errno == 0
}

// standInAnswer gives the caller a Unix socket in place of a UDP one. Java, psutil and ifconfig open that only to ask
// about network interfaces by ioctl. The kernel answers those on any socket, and this one can reach no IP address.
func standInAnswer(listener uintptr, id uint64) referralAnswer {
	refusal := referralAnswer{id: id, errno: -int32(unix.EACCES)}
	standIn, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return refusal
	}
	defer unix.Close(standIn)
	fd, errno := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &addedDescriptor{id: id, source: uint32(standIn)})
	if errno != 0 {
		return refusal // Linux has this call from 5.9 on.
	}
	return referralAnswer{id: id, value: int64(fd)}
}

func ioctl[T any](fd, request uintptr, argument *T) (uintptr, unix.Errno) {
	result, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(unsafe.Pointer(argument)))
	return result, errno
}
