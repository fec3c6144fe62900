package runner

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// fakeProxy denies hosts that begin with "no". It answers HTTP with the URL, and greets and echoes in a tunnel.
func fakeProxy(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Header.Get("Proxy-Authorization") != "Bearer the-grant" || strings.HasPrefix(r.Host, "no"):
		w.Header().Set(wire.DecisionHeader, string(wire.Denied))
		w.Header().Set(wire.WhyHeader, "not listed")
		http.Error(w, "Toolcell: not listed", http.StatusForbidden)
	case r.Method == http.MethodConnect:
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n%s: %s\r\n\r\nhello ", wire.DecisionHeader, wire.Allowed)
		heard, _ := io.ReadAll(buffered)
		_, _ = conn.Write(heard)
	default:
		w.Header().Set(wire.DecisionHeader, string(wire.Allowed))
		fmt.Fprint(w, r.RequestURI)
	}
}

// testGateway's finish closes the gateway, and returns its last tallies.
func testGateway(t *testing.T, handler http.HandlerFunc, tunnels ...wire.Tunnel) (_ *gateway, finish func() wire.Egress) {
	proxy := httptest.NewServer(handler)
	t.Cleanup(proxy.Close)
	out := &emitter{jobs: map[string]*jobFrames{}}
	g, err := openGateway(&wire.Network{Grant: "the-grant", Tunnels: tunnels}, proxy.Listener.Addr().String(), netip.MustParseAddr("127.0.0.1"), out.forJob("job", "", false))
	if err != nil {
		t.Fatal(err)
	}
	return g, func() wire.Egress {
		g.close()
		return *out.backlog[len(out.backlog)-1].Egress
	}
}

func send(t *testing.T, address, text string) *net.TCPConn {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	fmt.Fprint(conn, text)
	return conn.(*net.TCPConn)
}

func ask(t *testing.T, g *gateway, line string) string {
	response, err := http.ReadResponse(bufio.NewReader(send(t, g.address, line+" HTTP/1.1\r\nHost: x\r\nProxy-Authorization: mine\r\n\r\n")), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func TestTheGatewayAddsTheGrantAndPassesOnTheAnswer(t *testing.T) {
	g, finish := testGateway(t, fakeProxy)
	for line, want := range map[string]string{
		"GET http://BÜcher.test/a%2Fb?c;d": "200 http://BÜcher.test/a%2Fb?c;d",
		"GET http://a.test//b":             "200 http://a.test//b",
		"GET http://no.test/":              "403 Toolcell: not listed",
		"CONNECT no.test:443":              "403 Toolcell: not listed",
		"GET ftp://a.test/":                "400 Toolcell: only http://",
	} {
		if got := ask(t, g, line); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q", line, got)
		}
	}
	tallies := finish().Tallies
	for _, tally := range tallies {
		if allowed := tally.Host != "no.test"; (tally.Decision == wire.Allowed) != allowed || (tally.BytesReceived > 0) != allowed || len(tallies) != 4 {
			t.Errorf("got %+v among %d", tally, len(tallies))
		}
	}
}

// A session's call may end while its request is still being served.
func TestWhatAToolHasReadOfAnHTTPAnswerIsTalliedAlready(t *testing.T) {
	g, finish := testGateway(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(wire.DecisionHeader, string(wire.Allowed))
		_, _ = w.Write(make([]byte, 1000))
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	var last wire.Egress
	call := g.traffic.startTallies(func(f wire.Frame) { last = *f.Egress })
	response, err := http.ReadResponse(bufio.NewReader(send(t, g.address, "GET http://a.test/ HTTP/1.1\r\nHost: x\r\n\r\n")), nil)
	check(t, err)
	defer response.Body.Close()
	_, err = io.ReadFull(response.Body, make([]byte, 1000))
	check(t, err)
	call.finish()
	finish()
	if got := last.Tallies; len(got) != 1 || got[0].BytesSent == 0 || got[0].BytesReceived < 1000 {
		t.Errorf("got %+v", got)
	}
}

func TestTunnelsAreTalliedToTheByte(t *testing.T) {
	spare := httptest.NewServer(nil)
	spare.Close()
	local := spare.Listener.Addr().(*net.TCPAddr)
	g, finish := testGateway(t, fakeProxy, wire.Tunnel{LocalPort: int32(local.Port), To: "db.test:5432"})
	for address, text := range map[string]string{local.String(): "query", g.address: "CONNECT db.test:5432 HTTP/1.1\r\n\r\nquery"} {
		conn := send(t, address, text)
		_ = conn.CloseWrite()
		if got, err := io.ReadAll(conn); !strings.HasSuffix(string(got), "hello query") {
			t.Errorf("got %q, %v", got, err)
		}
	}
	want := []wire.Tally{{Host: "db.test", Port: 5432, Decision: wire.Allowed, Requests: 2, BytesSent: 10, BytesReceived: 22}}
	if diff := cmp.Diff(want, finish().Tallies); diff != "" {
		t.Error(diff)
	}
}

func TestTalliesAreCapped(t *testing.T) {
	g, finish := testGateway(t, fakeProxy)
	for i := range wire.MaxTallies + 3 {
		ask(t, g, fmt.Sprintf("CONNECT no%d.test:443", i))
	}
	ask(t, g, "CONNECT no0.test:443")
	if got := finish(); len(got.Tallies) != wire.MaxTallies || got.Omitted != 3 || got.Tallies[0].Requests != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestAProxyThatHangsUpIsAFailure(t *testing.T) {
	g, finish := testGateway(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for _, line := range []string{"CONNECT a.test:80", "GET http://a.test/"} {
		if got := ask(t, g, line); !strings.HasPrefix(got, "502 Toolcell: the egress proxy") {
			t.Errorf("%s: got %q", line, got)
		}
	}
	if got := finish().Tallies; len(got) != 1 || got[0].Decision != wire.Failed || got[0].Requests != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestARequestThatTheToolGivesUpOnIsTallied(t *testing.T) {
	arrived := make(chan struct{})
	g, finish := testGateway(t, func(_ http.ResponseWriter, r *http.Request) {
		close(arrived)
		<-r.Context().Done()
	})
	conn := send(t, g.address, "POST http://a.test/ HTTP/1.1\r\nHost: a.test\r\nContent-Length: 0\r\n\r\n")
	<-arrived
	conn.Close()
	if got := finish().Tallies; len(got) != 1 || got[0].Decision != wire.Failed || !strings.Contains(got[0].Why, "may have arrived") {
		t.Errorf("got %+v", got)
	}
}

func TestACallThatEndsAtOnceHasTheFirstBytesOfAnOpenTunnel(t *testing.T) {
	g, finish := testGateway(t, fakeProxy)
	defer finish()
	var ofTheCall wire.Egress
	call := g.traffic.startTallies(func(f wire.Frame) { ofTheCall = *f.Egress })
	conn := send(t, g.address, "CONNECT a.test:443 HTTP/1.1\r\nHost: x\r\n\r\n")
	if _, err := io.ReadFull(conn, make([]byte, len("HTTP/1.1 200 OK\r\n\r\nhello "))); err != nil {
		t.Fatal(err)
	}
	if call.finish(); ofTheCall.Tallies[0].BytesReceived != int64(len("hello ")) {
		t.Errorf("got %+v", ofTheCall)
	}
}
