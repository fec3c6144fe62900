package probe

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/probes"
)

// network opens sockets and sends nothing on them. Its one connection is to the runner's gateway, on loopback.
func network(denied string) probes.Report {
	r := probes.Report{Valid: true}
	r.Require("opening a Unix socket", openSocket(unix.AF_UNIX, unix.SOCK_STREAM, 0))
	for _, socket := range []struct {
		name         string
		family, kind int
		allowed      bool
	}{
		{"IPv4 TCP", unix.AF_INET, unix.SOCK_STREAM, denied != ""},
		{"IPv6 TCP", unix.AF_INET6, unix.SOCK_STREAM, denied != ""},
		{"IPv4 UDP", unix.AF_INET, unix.SOCK_DGRAM, false},
		{"IPv6 UDP", unix.AF_INET6, unix.SOCK_DGRAM, false},
		{"packet", unix.AF_PACKET, unix.SOCK_RAW, false},
	} {
		r.Breach(!socket.allowed && openSocket(socket.family, socket.kind, 0) == nil, "can open "+socket.name+" sockets")
	}
	r.Breach(openSocket(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_GENERIC) == nil, "can open netlink sockets that do more than list interfaces")
	r.Breach(plainUDPIsReal(), "can open IPv4 UDP sockets without flags")
	if denied != "" {
		status, err := askGateway(denied)
		r.Breach(status == http.StatusOK, "can reach "+denied+" through the proxy")
		if err == nil && status != http.StatusOK && status != http.StatusForbidden {
			err = fmt.Errorf("it answers %d, which is no decision", status)
		}
		r.Require("asking the proxy", err)
	}
	return r
}

func openSocket(family, kind, protocol int) error {
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

// plainUDPIsReal asks for a UDP socket in the one form for which the runner gives a Unix socket in its place.
func plainUDPIsReal() bool {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	family, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DOMAIN)
	return err != nil || family != unix.AF_UNIX
}

const gatewayTimeout = 10 * time.Second

// gatewayAddress is the only address that a probe connects to.
func gatewayAddress() (string, error) {
	gateway := strings.TrimPrefix(os.Getenv("HTTP_PROXY"), "http://")
	if address, err := netip.ParseAddrPort(gateway); err != nil || !address.Addr().IsLoopback() {
		return "", fmt.Errorf("HTTP_PROXY names %q, not a gateway on loopback", gateway)
	}
	return gateway, nil
}

// askGateway returns the status of a request for a tunnel.
func askGateway(target string) (int, error) {
	gateway, err := gatewayAddress()
	if err != nil {
		return 0, err
	}
	conn, err := net.DialTimeout("tcp", gateway, gatewayTimeout)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(gatewayTimeout)); err != nil {
		return 0, err
	}
	if _, err := fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", target); err != nil {
		return 0, err
	}
	answer, err := http.ReadResponse(bufio.NewReader(conn), &http.Request{Method: http.MethodConnect})
	if err != nil {
		return 0, err
	}
	return answer.StatusCode, nil
}
