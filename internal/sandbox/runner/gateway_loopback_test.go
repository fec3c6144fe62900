package runner

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAListenersConnectionsInheritReno(t *testing.T) {
	listener := listenOnLoopback(t).(*net.TCPListener)
	sendUnpaced(listener)
	send(t, listener.Addr().String(), "x")
	accepted, err := listener.AcceptTCP()
	check(t, err)
	defer accepted.Close()

	var algorithm string
	check(t, withDescriptor(accepted, func(fd int) { algorithm, err = unix.GetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION) }))
	if algorithm != "reno" {
		t.Errorf("got %q, %v", algorithm, err)
	}
}
