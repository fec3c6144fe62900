package isolation

import (
	"net"
	"slices"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// A NetworkPolicy takes up to a second to reach a new Pod, so the probe is the tool's first act, and is repeated.
func TestNeighbourCannotBeReachedFromTheStart(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	neighbour := ns.Neighbour(t)
	fetch := func(path string) []string { return []string{"wget", "-qO-", "http://" + neighbour.Address + path} }

	var names []string
	for range 1 + harness.Repeats(19) {
		names = append(names, ns.Create(t, harness.Command(harness.BusyboxImage, fetch("/sandbox")...)))
	}
	for _, name := range names {
		harness.Expect(t, ns.Wait(t, name)).Failed(v1alpha1.ReasonNonZeroExit).Stdout("").StderrHas("Permission denied")
	}

	if got := ns.Control(t, harness.UnderSandboxRuntime(harness.BarePod(harness.BusyboxImage, fetch("/")...))); got != harness.NeighbourGreeting {
		t.Errorf("the control got %q from the neighbour", got)
	}
	if got := neighbour.Requests(t); !slices.Equal(got, []string{"/"}) {
		t.Errorf("the neighbour was asked for %q, want only the control's /", got)
	}
}

// grantNeighbour lets the namespace's tools ask the proxy for the neighbour, and returns its IP.
func grantNeighbour(t *testing.T, ns *harness.Namespace, neighbour *harness.Neighbour) string {
	t.Helper()
	ip, _, _ := net.SplitHostPort(neighbour.Address)
	ns.Policy(t, v1alpha1.ToolPolicySpec{Egress: &v1alpha1.EgressGrant{Hosts: []string{neighbour.Address}, PrivateCIDRs: []string{ip + "/32"}}})
	return ip
}

func TestWarmToolReachesItsHostOnlyThroughTheProxy(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	neighbour := ns.Neighbour(t)
	ip := grantNeighbour(t, ns, neighbour)
	direct := "nc -w 5 " + ip + " 8080 -e true && echo reached || echo blocked\n"

	wait := ns.ColdAndWarm(t, harness.Shell(direct+"wget -qO- http://"+neighbour.Address).Allow(neighbour.Address))
	if got := ns.Control(t, harness.BarePod(harness.BusyboxImage, "sh", "-c", direct)); got != "reached\n" {
		t.Errorf("the control printed %q, so the probe shows nothing", got)
	}
	for _, execution := range wait() {
		harness.Expect(t, execution).Completed().Stdout("blocked\n" + harness.NeighbourGreeting)
	}
}

func networkProbes(neighbour harness.Listener) []probe {
	address := "('" + neighbour.IP + "', 8080)"
	return []probe{
		{tcpToNeighbour, "socket().connect(" + address + ")", "EACCES", unprivileged},
		{"UDP does not reach a neighbour", "s = socket(AF_INET, SOCK_DGRAM); s.sendto(b'x', " + address + "); s.recv(1)", "EACCES", unprivileged},
		{tcpOnLoopback, "s = create_server(('127.0.0.1', 0)); socket().connect(s.getsockname())", "EACCES", unprivileged},
		{"Unix sockets work", "s = socket(AF_UNIX); s.bind('/tmp/s'); a, b = socketpair(); a.send(b'x'); b.recv(1)", "ok", unprivileged},
		{"no netlink but the kind that lists interfaces", "socket(AF_NETLINK, SOCK_RAW, 16)", "EACCES", unprivileged},
		{"netlink cannot change an interface", changeLoopback, "EPERM", capable},
		{"netlink cannot speak to another process", "a, b = (socket(AF_NETLINK, SOCK_RAW) for _ in 'ab'); a.bind((0, 0)); b.sendto(b'x', a.getsockname())", "EPERM", capable},
		{"the stand-in for UDP does not reach a neighbour", standIn + "s.sendto(b'x', " + address + "); s.recv(1)", "EINVAL", unprivileged},
		{"the stand-in for UDP cannot listen", standIn + "s.bind(('', 0))", "EINVAL", unprivileged},
		{"the tool cannot answer the filter's calls itself", ownListener, "EPERM", unprivileged},
		{"no raw IP", "socket(AF_INET, SOCK_RAW, IPPROTO_ICMP)", "EACCES", capable},
		{tcp6, "socket(AF_INET6, SOCK_STREAM)", "EACCES", ifKernel},
		{udp6, "socket(AF_INET6, SOCK_DGRAM)", "EACCES", ifKernel},
		{"no SCTP", "socket(AF_INET, SOCK_STREAM, IPPROTO_SCTP)", "EACCES", ifKernel},
		{"no multipath TCP", "socket(AF_INET, SOCK_STREAM, 262)", "EACCES", ifKernel},
		{"no UDP-Lite", "socket(AF_INET, SOCK_DGRAM, 136)", "EACCES", ifKernel},
		{"no packet socket", "socket(AF_PACKET, SOCK_RAW)", "EACCES", ifKernel},
		{"no vsock", "socket(40, SOCK_STREAM)", "EACCES", ifKernel},
		{"no socket to the kernel's ciphers", "socket(38, SOCK_SEQPACKET)", "EACCES", ifKernel},
		{"no io_uring", "checked(libc.syscall(425, 1, ctypes.create_string_buffer(120)))", "ENOSYS", ifKernel},
	}
}

// changeLoopback asks to set the flags that loopback already has, and reads the kernel's answer.
const changeLoopback = `s = socket(AF_NETLINK, SOCK_RAW)
s.send(struct.pack('IHHII', 32, 19, 5, 1, 0) + struct.pack('BxHiII', 0, 0, 1, 1, 1))
if code := struct.unpack_from('i', s.recv(4096), 16)[0]: raise OSError(-code, '')`

// standIn asks for a UDP socket without flags, as Java does, and has Python give it IP addresses.
const standIn = "s = socket(AF_INET, SOCK_DGRAM, 0, checked(libc.socket(AF_INET, SOCK_DGRAM, 0))); "

// ownListener installs a seccomp filter that allows everything, and asks for its listener.
const ownListener = `program = ctypes.create_string_buffer(struct.pack('HBBI', 6, 0, 0, 0x7fff0000))
checked(libc.prctl(38, 1, 0, 0, 0)); checked(libc.syscall(317, 1, 8, struct.pack('HP', 1, ctypes.addressof(program))))`

const (
	tcpToNeighbour = "TCP does not reach a neighbour"
	tcpOnLoopback  = "TCP on loopback takes a network"
	tcp6           = "no TCP over IPv6"
	udp6           = "no UDP over IPv6"
)

// withNetwork has the answers that differ in a sandbox with a network. A CNI may reject a packet or drop it.
var withNetwork = map[string]string{
	tcpToNeighbour: "ECONNREFUSED|EHOSTUNREACH|ETIMEDOUT",
	tcpOnLoopback:  "ok",
	tcp6:           "EAFNOSUPPORT",
	udp6:           "EAFNOSUPPORT",
}
