package gateway

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
)

func (f *fixture) dial() net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(f.url, "http://"))
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { conn.Close() })
	return conn
}

// statusWithoutBody sends only the head of a request that declares a body.
func statusWithoutBody(conn net.Conn, token string, length int) (int, error) {
	fmt.Fprintf(conn, "POST /mcp HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", token, length)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func TestARefusalDoesNotWaitForTheBody(t *testing.T) {
	f := startGateway(t)
	for _, c := range []struct {
		token          string
		length, status int
	}{{agentToken, maxBodyBytes + 1, http.StatusRequestEntityTooLarge}, {"wrong", 1000, http.StatusUnauthorized}} {
		if status, err := statusWithoutBody(f.dial(), c.token, c.length); status != c.status {
			t.Errorf("%d bytes with %s: got %d, want %d (%v)", c.length, c.token, status, c.status, err)
		}
	}
}

func TestBodiesAndHeadersHaveLimits(t *testing.T) {
	f := startGateway(t)
	// More than the budget for all bodies, which shows that each gives its share back.
	for range bodiesInMemory/maxBodyBytes + 1 {
		ofUnknownLength := io.MultiReader(strings.NewReader(strings.Repeat(" ", maxBodyBytes+1)))
		f.send("POST /v2/sandboxes", ofUnknownLength, "X-API-Key", agentToken).expect(t, http.StatusRequestEntityTooLarge, "16777216 bytes")
	}
	f.list(agentToken, "X-Padding", strings.Repeat("a", 2*maxHeaderBytes)).expect(t, http.StatusRequestHeaderFieldsTooLarge, "")
	f.send("POST /v2/sandboxes", strings.NewReader(`{"volumeMounts": [`+strings.Repeat("{},", 10_000)+`{}]}`), "X-API-Key", agentToken).
		expect(t, http.StatusRequestEntityTooLarge, "10000 parts")
	f.send("POST /v2/sandboxes", strings.NewReader(`{"timeout": "soon"}`), "X-API-Key", agentToken).expect(t, http.StatusBadRequest, "timeout")
}

func TestEachAccountHasItsOwnRate(t *testing.T) {
	f := startGateway(t, "--rate=1")
	var got answer
	for served := 0; got.status != http.StatusTooManyRequests; served++ {
		if got = f.list(agentToken); served > 1000 || (served < burstSeconds && got.status != http.StatusOK) {
			t.Fatalf("request %d got %v", served+1, got)
		}
	}
	if got.expect(t, http.StatusTooManyRequests, "1 requests in a second"); got.header.Get("Retry-After") == "" {
		t.Error("the refusal has no Retry-After")
	}
	f.list(otherToken).expect(t, http.StatusOK, "[]")
}

func TestEachAccountHasItsOwnOpenRequests(t *testing.T) {
	f := startGateway(t, "--max-requests=1")
	held, release := make(chan struct{}), make(chan struct{})
	f.with(func() {
		f.listing = func() {
			f.with(func() { f.listing = nil })
			close(held)
			<-release
		}
	})
	var first sync.WaitGroup
	first.Go(func() { f.list(agentToken).expect(t, http.StatusOK, "[]") })
	<-held
	f.list(agentToken).expect(t, http.StatusTooManyRequests, "1 requests open")
	f.list(otherToken).expect(t, http.StatusOK, "[]")
	close(release)
	first.Wait()
	f.list(agentToken).expect(t, http.StatusOK, "[]")
}

func TestAConnectionBeyondTheLimitIsClosed(t *testing.T) {
	f := startGateway(t, "--max-connections=2")
	if status, err := statusWithoutBody(f.dial(), "wrong", 0); status != http.StatusUnauthorized {
		t.Fatalf("the first connection got %d: %v", status, err)
	}
	if status, err := statusWithoutBody(f.dial(), "wrong", 0); err == nil {
		t.Errorf("one address has had a second of the two connections, and got %d", status)
	}
}

func TestBadOptionsAreRefusedByName(t *testing.T) {
	for _, arg := range []string{
		"--allow-origin=*", "--allow-origin=app.example.com", "--allow-origin=https://*.example.com", "--allow-origin=https://example.com/app",
		"--rate=0", "--max-connections=-1", "--e2b-history=-1", "--e2b-ttl=0", "--mcp-idle=25h", "--mcp-ttl=2m", "--max-spool=1",
	} {
		name, _, _ := strings.Cut(arg[1:], "=")
		if _, err := optionsFrom(arg); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", arg, err)
		}
	}
}
