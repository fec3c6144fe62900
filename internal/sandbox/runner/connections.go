package runner

import (
	"cmp"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// connections makes the pipes and sockets between the runner and one tool. Each method returns the runner's end, and adds
// the tool's to theirs. After a failure the ends may be nil, and err says why.
type connections struct {
	theirs []*os.File
	err    error
}

// streams are the runner's ends of a tool's stdin, stdout and stderr.
type streams struct{ stdin, stdout, stderr *os.File }

func (c *connections) streams() streams { return streams{c.pipeTo(), c.pipeFrom(), c.pipeFrom()} }

func (c *connections) pipeTo() *os.File {
	theirs, ours, err := os.Pipe()
	return c.add(ours, theirs, err)
}

func (c *connections) pipeFrom() *os.File { return c.add(os.Pipe()) }

func (c *connections) socket() *os.File {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return c.add(nil, nil, os.NewSyscallError("socketpair", err))
	}
	// Go then waits for it without a thread, which would count against the tool's process limit.
	err = unix.SetNonblock(pair[0], true)
	return c.add(os.NewFile(uintptr(pair[0]), "socket"), os.NewFile(uintptr(pair[1]), "socket"), err)
}

func (c *connections) add(ours, theirs *os.File, err error) *os.File {
	c.theirs, c.err = append(c.theirs, theirs), cmp.Or(c.err, err)
	return ours
}

// theirDescriptors also makes those ends blocking, as a tool expects.
func (c *connections) theirDescriptors() (descriptors []uintptr) {
	for _, file := range c.theirs {
		descriptors = append(descriptors, file.Fd())
	}
	return descriptors
}

func (c *connections) closeTheirs() { closeAll(c.theirs...) }

// sendTheirs passes the tool's ends to a process that runs already.
func (c *connections) sendTheirs(socket *os.File) (err error) {
	var descriptors []int
	for _, descriptor := range c.theirDescriptors() {
		descriptors = append(descriptors, int(descriptor))
	}
	closed := withDescriptor(socket, func(fd int) {
		err = unix.Sendmsg(fd, []byte{0}, unix.UnixRights(descriptors...), nil, unix.MSG_NOSIGNAL)
	})
	return errors.Join(closed, err)
}

// receiveDescriptor takes one that has been sent on the socket already.
func receiveDescriptor(socket *os.File) (descriptor int, sent bool) {
	control, length := make([]byte, unix.CmsgSpace(4)), 0
	_ = withDescriptor(socket, func(fd int) { // After any failure, there is nothing to parse.
		_, length, _, _, _ = unix.Recvmsg(fd, make([]byte, 1), control, unix.MSG_DONTWAIT|unix.MSG_CMSG_CLOEXEC)
	})
	messages, err := unix.ParseSocketControlMessage(control[:length])
	if err != nil || len(messages) != 1 {
		return 0, false
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(descriptors) != 1 {
		return 0, false
	}
	return descriptors[0], true
}

// withDescriptor leaves a file or a socket non-blocking, unlike a file's Fd method.
func withDescriptor(file syscall.Conn, use func(fd int)) error {
	conn, err := file.SyscallConn()
	if err != nil {
		return err
	}
	return conn.Control(func(fd uintptr) { use(int(fd)) })
}

// closeAll takes files that are nil or closed already.
func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// feed writes all of the tool's input, and does not wait for it to be read.
func (s streams) feed(stdin []byte) {
	go func() {
		_, _ = s.stdin.Write(stdin) // A tool need not read its input.
		s.stdin.Close()
	}()
}

// cutReader reads a pipe or a socket whose writers may outlive the call.
type cutReader struct {
	file *os.File
	// rest is nil until the cut has been noticed.
	rest io.Reader
}

// cut has the reader end after what has been written so far.
func (r *cutReader) cut() { _ = r.file.SetReadDeadline(time.Now()) }

func (r *cutReader) Read(p []byte) (int, error) {
	if r.rest == nil {
		n, err := r.file.Read(p)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		var waiting uint32
		_ = withDescriptor(r.file, func(fd int) { waiting, _ = unix.IoctlGetUint32(fd, unix.TIOCINQ) }) // Else nothing is.
		r.rest = io.LimitReader(readyBytes{r.file}, int64(waiting))
		_ = r.file.SetReadDeadline(time.Time{})
	}
	return r.rest.Read(p)
}

// readyBytes never waits, since a tool can open its own pipe for reading, and take what was there a moment ago.
type readyBytes struct{ file *os.File }

func (r readyBytes) Read(p []byte) (n int, _ error) {
	if err := withDescriptor(r.file, func(fd int) { n, _ = unix.Read(fd, p) }); err != nil || n <= 0 {
		return 0, io.EOF
	}
	return n, nil
}
