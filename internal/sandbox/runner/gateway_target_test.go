package runner

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/textproto"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/proxy"
)

var testKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func signedGrant(t testing.TB, hosts ...string) string {
	token, err := grant.Sign(grant.Grant{
		UID: "uid", Hosts: hosts, Expires: time.Now().Add(time.Hour), PrivateCIDRs: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")},
	}, testKey)
	if err != nil {
		t.Fatal(err)
	}
	return token
}

// throughProxy opens a gateway to the real proxy, whose every dial ends at origin. It allows a.test and b.test.
// finish closes the gateway, and returns its last tallies.
func throughProxy(t testing.TB, origin net.Listener, changes ...func(*proxy.Config)) (_ *gateway, finish func() []wire.Tally) {
	config := proxy.Config{
		Keys:   func() grant.Keys { return grant.Keys{}.Publish(time.Now(), testKey) },
		Limits: proxy.Limits{Connections: 512, GrantConnections: 512, GrantBytes: 1 << 40, Idle: time.Hour},
		Log:    slog.New(slog.DiscardHandler), Metrics: prometheus.NewRegistry(),
		Resolve: func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("192.0.2.1")}, nil
		},
		Dial: func(context.Context, string, netip.AddrPort, netip.AddrPort) (*net.TCPConn, error) {
			return net.DialTCP("tcp", nil, origin.Addr().(*net.TCPAddr))
		},
	}
	for _, change := range changes {
		change(&config)
	}
	server := httptest.NewServer(proxy.New(config))
	t.Cleanup(server.Close)
	out := &emitter{jobs: map[string]*jobFrames{}}
	network := &wire.Network{Grant: signedGrant(t, "a.test", "a.test:8443", "b.test")}
	g, err := openGateway(network, server.Listener.Addr().String(), netip.MustParseAddr("127.0.0.1"), out.forJob("job", "", false))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.close)
	return g, func() []wire.Tally {
		g.close()
		return out.backlog[len(out.backlog)-1].Egress.Tallies
	}
}

func listenOnLoopback(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

// echoRequests answers each request with its line, its headers and its body. Go's own server would refuse some of the lines.
func echoRequests(listener net.Listener) net.Listener {
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				request := textproto.NewReader(bufio.NewReader(conn))
				line, _ := request.ReadLine()
				header, _ := request.ReadMIMEHeader()
				length, _ := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
				body, _ := io.ReadAll(io.LimitReader(request.R, length))
				fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n\r\n%s %v%s", line, header, body)
			}()
		}
	}()
	return listener
}

var awkwardTargets = []string{
	"/", "/a%2fb^c", "/a%2Fb%41", "//a", "//a|b//", "///", "/a?", "/?", "/a??", "/a?b=%zz;c&&d", "/%zz", "/%", "/100%?50%", "/%25zz", "/%25%zz",
	"/a|b{c}\"d\"<e>`f`\\g[h]", "/Größe?ü", "/\xff\xfe?\x80", "/a/../b/./c/..", "/%2e%2e/", "/a#b", "/a?b#c", "/a;b=c", "/*", "/%00%0d%0a",
	"/http://b.test/%zz", "//b.test@c.test/", "/a?next=http://b.test/%2f", "/" + strings.Repeat("%2f", 4000),
}

// asTarget makes any text into what a request line can hold.
func asTarget(text string) string {
	target := []byte("/" + strings.TrimPrefix(text[:min(len(text), 16<<10)], "/"))
	for i, b := range target {
		if b <= ' ' || b == 0x7f {
			target[i] = '%'
		}
	}
	return string(target)
}

func FuzzTheOriginSeesTheRequestTargetByteForByte(f *testing.F) {
	for _, target := range awkwardTargets {
		f.Add(target)
	}
	for b := range 256 {
		f.Add(string([]byte{byte(b), 'a', byte(b), '?', byte(b)}))
	}
	g, _ := throughProxy(f, echoRequests(listenOnLoopback(f)))
	f.Fuzz(func(t *testing.T, text string) {
		target := asTarget(text)
		if got, want := ask(t, g, "GET http://a.test"+target), "200 GET "+target+" HTTP/1.1 map[Connection:[close] Host:[a.test]]"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestAURLWithoutAPathAsksForTheRoot(t *testing.T) {
	g, _ := throughProxy(t, echoRequests(listenOnLoopback(t)))
	for url, want := range map[string]string{"http://a.test": "/", "http://a.test?": "/?", "HTTP://u:p%40@a.test:80?a/%zz": "/?a/%zz"} {
		if got := ask(t, g, "GET "+url); !strings.HasPrefix(got, "200 GET "+want+" HTTP/1.1 ") {
			t.Errorf("%s: got %q", url, got)
		}
	}
}

func TestOnlyTheRequestLineIsEscapedOnTheWay(t *testing.T) {
	g, _ := throughProxy(t, echoRequests(listenOnLoopback(t)))
	const body = "GET http://a.test/%zz HTTP/1.1\r\n"
	conn := send(t, g.address, fmt.Sprintf(
		"POST http://a.test/%%25 HTTP/1.1\r\nHost: a.test\r\nReferer: http://a.test/%%\r\nToolcell-Escaped-Path: 1\r\nContent-Length: %d\r\n\r\n%s", len(body), body))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	got, _ := io.ReadAll(response.Body)
	if want := "POST /%25 HTTP/1.1 map[Connection:[close] Content-Length:[32] Host:[a.test] Referer:[http://a.test/%]]" + body; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if !response.Close {
		t.Error("the connection stays open, but the line of a second request would not be escaped")
	}
}

func TestALargeDownloadAndAnUpgradePassThrough(t *testing.T) {
	large := strings.Repeat("%", 3<<20)
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") == "" {
			w.Header().Set("Content-Length", strconv.Itoa(len(large)))
			fmt.Fprint(w, large)
			return
		}
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		line, _ := buffered.ReadString('\n')
		fmt.Fprint(conn, line)
	}))
	defer origin.Close()
	g, _ := throughProxy(t, origin.Listener)
	if got := ask(t, g, "GET http://a.test/a%2fb"); got != "200 "+large {
		t.Errorf("got %d bytes: %.40q", len(got), got)
	}

	conn := send(t, g.address, "GET http://a.test/%41 HTTP/1.1\r\nHost: a.test\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
	answers := bufio.NewReader(conn)
	response, err := http.ReadResponse(answers, nil)
	if err != nil || response.StatusCode != http.StatusSwitchingProtocols {
		t.Fatalf("got %v, %v", response, err)
	}
	fmt.Fprint(conn, "http://a/%zz\n")
	if got, err := answers.ReadString('\n'); got != "http://a/%zz\n" {
		t.Errorf("got %q, %v", got, err)
	}
}
