package runner

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// sendUnpaced gives a listener's connections Reno, which every kernel lets anyone choose. On a node whose default is BBR, timers
// would pace even loopback, and their cost would count against the tool's CPU.
func sendUnpaced(listener *net.TCPListener) {
	tune(listener, func(fd int) error { return unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") })
}

// promptlyAcknowledged reads from a tool without making it wait for a delayed acknowledgement. Python's requests leaves Nagle's
// algorithm on for a proxy, so its body would follow its headers by 40 ms.
type promptlyAcknowledged struct{ tool *net.TCPConn }

func (r promptlyAcknowledged) Read(p []byte) (int, error) {
	// The option does not last.
	tune(r.tool, func(fd int) error { return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
	return r.tool.Read(p)
}

// tune sets an option without which the tool is only slower, so it drops any error.
func tune(socket syscall.Conn, set func(fd int) error) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = set(int(fd)) })
	}
}
