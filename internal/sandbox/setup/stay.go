package setup

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// threadsFile says how many threads the setup keeps, since they count against the process limit of the tool's UID.
	// It is written last.
	threadsFile = "threads"
	// lifeline is a FIFO that the runner holds open for as long as it lives.
	lifeline = "lifeline"
)

// stay returns when the runner has ended, so that the Pod ends even with the manager down.
func stay(dir string) error {
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(-1) // A collection could start a thread.
	fifo := filepath.Join(dir, lifeline)
	if err := unix.Mkfifo(fifo, 0o600); err != nil {
		return os.NewSyscallError("mkfifo", err)
	}
	fd, err := unix.Open(fifo, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("open", err)
	}
	defer unix.Close(fd)

	ReserveThreads(2)
	threads, err := os.ReadDir("/proc/self/task")
	partial := filepath.Join(dir, threadsFile+".partial")
	if err := errors.Join(err, os.WriteFile(partial, []byte(strconv.Itoa(len(threads))), 0o644)); err != nil {
		return err
	}
	if err := os.Rename(partial, filepath.Join(dir, threadsFile)); err != nil {
		return err
	}
	// Once the runner has joined, the name goes: a call of a session could leave bytes in the FIFO for the next.
	if err := errors.Join(await(fd, unix.POLLIN), os.Remove(fifo)); err != nil {
		return err
	}
	return await(fd, 0)
}

// await returns at one of the events, or when the last writer has hung up.
func await(fd int, events int16) error {
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: events}}, -1); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// Join is for the runner. It ties the end of the setup container to that of the calling process, and returns how many
// threads that container has. After an init container there are none.
func Join(dir string) (threads int) {
	// It stays open on purpose. Where containers cannot share a FIFO, the setup ends with the Pod.
	if fd, err := unix.Open(filepath.Join(dir, lifeline), unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err == nil {
		_, _ = unix.Write(fd, []byte{0}) // An empty FIFO has room.
	}
	text, _ := os.ReadFile(filepath.Join(dir, threadsFile))
	threads, _ = strconv.Atoi(string(text))
	return threads
}

// ReserveThreads leaves the Go runtime with n idle threads. Threads count against the UID's process limit, so their
// number must have settled before the tool's share is worked out.
func ReserveThreads(n int) {
	var locked sync.WaitGroup
	locked.Add(n)
	for range n {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
	locked.Wait()
}
