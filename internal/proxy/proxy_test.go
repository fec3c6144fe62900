package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// echo speaks first, and answers only once the client has finished.
func echo(conn *net.TCPConn) {
	fmt.Fprint(conn, "hello\n")
	heard, _ := io.ReadAll(conn)
	_, _ = conn.Write(heard)
}

// mirror answers with the request, and claims a decision of its own.
func mirror(conn *net.TCPConn) {
	if request, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n%s: Denied\r\n\r\n%s %s %v", wire.DecisionHeader, request.Host, request.RequestURI, request.Header)
	}
}

func flood(conn *net.TCPConn) {
	_, _ = http.ReadRequest(bufio.NewReader(conn))
	_, err := fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
	for chunk := make([]byte, 64<<10); err == nil; {
		_, err = conn.Write(chunk)
	}
}

func TestHTTPGoesToTheCheckedAddressWithoutTheGrant(t *testing.T) {
	r := newRig(t, roomy, mirror)
	c := r.ask("GET http://Ａ.test./p?secret;x", bearer("a", time.Hour), "", 200)
	if body := string(must(io.ReadAll(c.Body))); body != "a.test /p?secret;x map[Connection:[close]]" {
		t.Errorf("the server got %s", body)
	}
	if got := c.Header[wire.DecisionHeader]; len(got) != 1 || got[0] != string(wire.Allowed) {
		t.Errorf("the decision is %q", got)
	}
	r.expect(map[string]int{"resolve a.test.\n": 1, "dial ": 1, "dial 192.0.2.1:80": 1, "msg=decision": 1, "secret": 0})
}

func TestATunnelLetsTheServerSpeakFirstAndTheClientHalfClose(t *testing.T) {
	r := newRig(t, roomy, echo)
	c := r.ask("CONNECT a.test:443", bearer("a", time.Hour), "", 200)
	greeting := must(c.ReadString('\n'))
	fmt.Fprint(c.conn, "query")
	_ = c.conn.CloseWrite()
	if got := greeting + c.rest(); got != "hello\nquery" {
		t.Errorf("got %q", got)
	}
	r.expect(map[string]int{"resolve ": 1, "dial 192.0.2.1:443": 1, "msg=decision": 1})
}

func TestRefusals(t *testing.T) {
	good := bearer("a", time.Hour)
	for name, c := range map[string]struct {
		target, grant, why string
		lookups            int
	}{
		"an unlisted port is refused":           {"a.test:22", good, "not in network.allow", 0},
		"another execution's host is refused":   {"a.test:80", bearer("b", time.Hour), "not in network.allow", 0},
		"an unlisted address is refused":        {"192.0.2.1:80", good, "not in network.allow", 0},
		"a private address is refused":          {"private.test:80", good, "privateCIDRs", 2},
		"a request without a grant is refused":  {"a.test:80", "", "no grant", 0},
		"a request after its expiry is refused": {"a.test:80", bearer("a", -time.Hour), "expired", 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, roomy, echo)
			for _, start := range []string{"CONNECT ", "GET http://"} {
				if got := r.ask(start+c.target, c.grant, "", 403).rest(); !strings.Contains(got, c.why) {
					t.Errorf("got %q", got)
				}
			}
			r.expect(map[string]int{"resolve ": c.lookups, "dial ": 0, "msg=decision": 2, "decision=Denied": 2})
		})
	}
}

func TestABodyThatNeverComesHoldsNoConnection(t *testing.T) {
	if got := newRig(t, roomy, echo).ask("POST http://a.test", "Content-Length: 9\r\n", "", 403).rest(); !strings.Contains(got, "no grant") {
		t.Errorf("got %q", got)
	}
}

func TestTLSForAnotherHostIsCut(t *testing.T) {
	heard := make(chan []byte, 1)
	r := newRig(t, roomy, func(conn *net.TCPConn) {
		data, _ := io.ReadAll(conn)
		heard <- data
	})
	for name, passes := range map[string]bool{"a.test": true, "b.test": false} {
		for form, hello := range hellos(name) {
			c := r.ask("CONNECT a.test:443", bearer("a", time.Hour), string(hello[:9]), 200)
			_, _ = c.conn.Write(hello[9:])
			_ = c.conn.CloseWrite()
			if got := <-heard; (passes && string(got) != string(hello)) || (!passes && len(got) > 0) {
				t.Errorf("%s, %s: the server got %d bytes", name, form, len(got))
			}
		}
	}
	r.expect(map[string]int{"decision=Allowed": 8, "starts TLS for": 4})
}

func TestConnectionsAreBounded(t *testing.T) {
	r := newRig(t, Limits{Connections: 2, GrantConnections: 1, GrantBytes: 1 << 20, Idle: time.Hour}, echo)
	open := func(uid string, status int) client {
		return r.ask("CONNECT "+uid+".test:80", bearer(uid, time.Hour), "", status)
	}
	a, b := open("a", 200), open("b", 200)
	open("a", 403)
	open("c", 502)
	a.conn.Close()
	b.conn.Close()
	r.expect(map[string]int{"dial ": 2})
	open("a", 200)
}

func TestACutIsLoggedAndFreesItsLease(t *testing.T) {
	for why, c := range map[string]struct {
		bytes      int64
		idle, life time.Duration
	}{
		"moved its limit":   {1000, time.Hour, time.Hour},
		"was idle":          {1 << 40, 2 * time.Second, time.Hour},
		"grant has expired": {1 << 40, time.Hour, 4 * time.Second},
	} {
		for line, early := range map[string]string{"CONNECT a.test:80": "GET / HTTP/1.0\r\n\r\n", "GET http://a.test": ""} {
			t.Run(why+" on "+line, func(t *testing.T) {
				r := newRig(t, Limits{Connections: 1, GrantConnections: 1, GrantBytes: c.bytes, Idle: c.idle}, flood)
				conn := must(net.Dial("tcp", r.address))
				defer conn.Close()
				fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: a.test\r\n%s\r\n%s", line, bearer("a", c.life), early)
				_, _ = conn.Read(make([]byte, 1)) // From here on, the client stalls.
				r.expect(map[string]int{"msg=decision": 2, why: 1})
				if c.bytes == 1000 {
					r.ask(line, bearer("a", c.life), "", 403)
				}
			})
		}
	}
}

func TestOnlyALiveCanaryIsVouchedFor(t *testing.T) {
	r := newRig(t, roomy, echo)
	canary := must(net.Listen("tcp", "127.0.0.1:0"))
	go ServeCanary(canary)
	r.CanaryPort = canary.Addr().(*net.TCPAddr).AddrPort().Port()
	if got := string(must(io.ReadAll(r.ask("GET "+wire.VouchPath, "", "", 200).Body))); got != canary.Addr().String() {
		t.Errorf("got %q", got)
	}
	canary.Close()
	r.ask("GET "+wire.VouchPath, "", "", 503)
}
