package runner

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAListenersConnectionsInheritReno(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	defer listener.Close()
	sendUnpaced(listener)
	send(t, listener.Addr().String(), "x")
	accepted, err := listener.AcceptTCP()
	check(t, err)
	defer accepted.Close()

	var algorithm string
	tune(accepted, func(fd int) error {
		algorithm, err = unix.GetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION)
		return err
	})
	if algorithm != "reno" {
		t.Errorf("got %q, %v", algorithm, err)
	}
}
