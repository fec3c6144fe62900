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
	for range 20 {
		names = append(names, ns.Create(t, harness.Command(harness.BusyboxImage, fetch("/sandbox")...)))
	}
	for _, name := range names {
		harness.Expect(t, ns.Wait(t, name)).Failed(v1alpha1.ReasonNonZeroExit).Stdout("").StderrHas("Permission denied")
	}

	if got := ns.Control(t, harness.BarePod(harness.BusyboxImage, fetch("/")...)); got != harness.NeighbourGreeting {
		t.Errorf("the control got %q from the neighbour", got)
	}
	if got := neighbour.Requests(t); !slices.Equal(got, []string{"/"}) {
		t.Errorf("the neighbour was asked for %q, want only the control's /", got)
	}
}

func TestWarmToolReachesItsHostOnlyThroughTheProxy(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	neighbour := ns.Neighbour(t)
	ip, _, _ := net.SplitHostPort(neighbour.Address)
	ns.Policy(t, v1alpha1.ToolPolicySpec{Egress: &v1alpha1.EgressGrant{Hosts: []string{neighbour.Address}, PrivateCIDRs: []string{ip + "/32"}}})
	direct := "nc -w 5 " + ip + " 8080 -e true && echo reached || echo blocked\n"

	wait := ns.ColdAndWarm(t, harness.Shell(direct+"wget -qO- http://"+neighbour.Address).Allow(neighbour.Address))
	if got := ns.Control(t, harness.BarePod(harness.BusyboxImage, "sh", "-c", direct)); got != "reached\n" {
		t.Errorf("the control printed %q, so the probe shows nothing", got)
	}
	for _, execution := range wait() {
		harness.Expect(t, execution).Completed().Stdout("blocked\n" + harness.NeighbourGreeting)
	}
}

func TestOnlyUnixSocketsCanBeMade(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	unix := ns.Create(t, harness.Python("import socket\na, b = socket.socketpair()\na.send(b'x')\nprint(b.recv(1))\nsocket.socket(socket.AF_UNIX).bind('/tmp/s')"))
	checkProbes(t, ns, unprivileged(), []probe{
		{"no TCP", "socket.socket(socket.AF_INET, socket.SOCK_STREAM)", "EACCES"},
		{"no UDP", "socket.socket(socket.AF_INET, socket.SOCK_DGRAM)", "EACCES"},
		{"no IPv6", "socket.socket(socket.AF_INET6, socket.SOCK_STREAM)", "EACCES"},
		{"no netlink", "socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)", "EACCES"},
	})
	harness.Expect(t, ns.Wait(t, unix)).Completed().Stdout("b'x'\n")
}
