//go:build unix

package cli

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// watchReader calls gone once nothing reads the pipe or socket that out writes to. A pipe's live output stops after
// a burst, so there may be no further write to fail. Nothing is watched after stop has returned.
func watchReader(out io.Writer, gone func()) (stop func(), _ error) {
	file, ok := out.(*os.File)
	if !ok {
		return func() {}, nil
	}
	info, err := file.Stat()
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return func() {}, err
	}
	stopped, stopper, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	// An error or a hang-up is reported unasked, but macOS watches only a descriptor that asks for some event.
	watched := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLPRI}, {Fd: int32(stopped.Fd()), Events: unix.POLLIN}}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			if _, err := unix.Poll(watched, -1); !errors.Is(err, unix.EINTR) {
				break
			}
		}
		if watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
			gone()
		}
	}()
	return func() {
		_ = stopper.Close()
		<-done
		_ = stopped.Close()
	}, nil
}
