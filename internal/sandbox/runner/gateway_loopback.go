package runner

import (
	"net"

	"golang.org/x/sys/unix"
)

// sendUnpaced gives a listener's connections Reno, which every kernel lets anyone choose. On a node whose default is BBR, timers
// would pace even loopback, and their cost would count against the tool's CPU.
func sendUnpaced(listener *net.TCPListener) {
	// Without the option the tool is only slower.
	_ = withDescriptor(listener, func(fd int) { _ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") })
}

// promptlyAcknowledged reads from a tool without making it wait for a delayed acknowledgement. Python's requests leaves Nagle's
// algorithm on for a proxy, so its body would follow its headers by 40 ms.
type promptlyAcknowledged struct{ tool *net.TCPConn }

func (r promptlyAcknowledged) Read(p []byte) (int, error) {
	// The option does not last. Without it the tool is only slower, so errors are left to the read.
	_ = withDescriptor(r.tool, func(fd int) { _ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
	return r.tool.Read(p)
}
