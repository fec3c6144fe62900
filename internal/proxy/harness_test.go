package proxy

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
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/toolcell/toolcell/internal/protocol/grant"
)

var (
	signingKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	roomy      = Limits{Connections: 9, GrantConnections: 9, GrantBytes: 1 << 40, Idle: time.Hour}
)

// rig is a proxy whose every dial ends at one loopback server. Its journal has the lookups, dials and log lines.
type rig struct {
	*Proxy
	t       *testing.T
	address string

	mu      sync.Mutex
	journal strings.Builder
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t *testing.T, limits Limits, serve func(*net.TCPConn)) *rig {
	t.Parallel()
	upstream := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	t.Cleanup(func() { upstream.Close() })
	go func() {
		for conn, err := upstream.AcceptTCP(); err == nil; conn, err = upstream.AcceptTCP() {
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	r := &rig{t: t}
	r.Proxy = New(Config{
		Keys: func() grant.Keys { return grant.Keys{}.Publish(time.Now(), signingKey) }, Limits: limits,
		Log: slog.New(slog.NewTextHandler(r, nil)), Metrics: prometheus.NewRegistry(),
		Resolve: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			fmt.Fprintln(r, "resolve", host)
			addresses := []netip.Addr{netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("192.0.2.1")}
			if host == "private.test." {
				addresses = addresses[:1]
			}
			return addresses, nil
		},
		Dial: func(_ context.Context, _ string, _, to netip.AddrPort) (*net.TCPConn, error) {
			fmt.Fprintln(r, "dial", to)
			return net.DialTCP("tcp", nil, upstream.Addr().(*net.TCPAddr))
		},
	})
	server := httptest.NewServer(r.Proxy)
	t.Cleanup(server.Close)
	r.address = server.Listener.Addr().String()
	return r
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.journal.Write(p)
}

// expect waits for every lease to end, and then counts text in the journal.
func (r *rig) expect(counts map[string]int) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), 30*time.Second)
	defer cancel()
	if r.Drain(ctx); ctx.Err() != nil {
		r.t.Error("a connection is still open")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for text, want := range counts {
		if got := strings.Count(r.journal.String(), text); got != want {
			r.t.Errorf("%q is there %d times, not %d:\n%s", text, got, want, &r.journal)
		}
	}
}

func bearer(uid string, life time.Duration) string {
	return "Proxy-Authorization: Bearer " + must(grant.Sign(grant.Grant{
		UID: uid, Hosts: []string{uid + ".test", "private.test"}, Expires: time.Now().Add(life),
		PrivateCIDRs: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")},
	}, signingKey)) + "\r\n"
}

type client struct {
	conn *net.TCPConn
	*bufio.Reader
	*http.Response
}

// ask sends a request, and then early without waiting for the answer.
func (r *rig) ask(line, headers, early string, status int) client {
	r.t.Helper()
	conn := must(net.Dial("tcp", r.address)).(*net.TCPConn)
	r.t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: decoy.test\r\n%s\r\n%s", line, headers, early)
	reader := bufio.NewReader(conn)
	response := must(http.ReadResponse(reader, nil)) //nolint:bodyclose // It ends with the connection.
	if response.StatusCode != status {
		r.t.Fatalf("%s: got %s, %v", line, response.Status, response.Header)
	}
	return client{conn, reader, response}
}

func (c client) rest() string { return string(must(io.ReadAll(c.Reader))) }
