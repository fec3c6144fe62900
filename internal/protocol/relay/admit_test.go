package relay_test

import (
	"net"
	"net/http"
	"testing"

	"github.com/toolcell/toolcell/internal/protocol/relay"
)

type conn struct {
	net.Conn
	from   string
	closed bool
}

func (c *conn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(c.from)} }
func (c *conn) Close() error         { c.closed = true; return nil }

func TestEachSourceHasItsOwnLimit(t *testing.T) {
	admit := relay.Admit(1)
	open := func(from string, want bool) *conn {
		t.Helper()
		c := &conn{from: from}
		if admit(c, http.StateNew); c.closed == want {
			t.Fatalf("%s: admitted is not %t", from, want)
		}
		return c
	}
	first := open("192.0.2.1", true)
	admit(open("192.0.2.1", false), http.StateClosed)
	open("192.0.2.2", true)
	admit(first, http.StateHijacked)
	open("192.0.2.1", true)
	open("127.0.0.1", true)
	open("127.0.0.2", false)
}
