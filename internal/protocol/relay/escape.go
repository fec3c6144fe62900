package relay

import (
	"net"
)

// EscapePaths returns a listener for a proxy's http.Server, which would refuse a path such as /%zz before any handler
// saw it. The target in the first line of each connection arrives Escaped. Later requests do not, so the server must
// have keep-alives off.
func EscapePaths(listener *net.TCPListener) net.Listener { return escapingListener{listener} }

// TCP returns the socket of a connection that was hijacked from an http.Server, or nil if it has none.
func TCP(conn net.Conn) *net.TCPConn {
	if escaping, ok := conn.(*escapingConn); ok {
		conn = escaping.Conn
	}
	socket, _ := conn.(*net.TCPConn)
	return socket
}

type escapingListener struct{ net.Listener }

func (l escapingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &escapingConn{Conn: conn}, nil
}

// slashesBeforePath counts those of http://host/.
const slashesBeforePath = 3

type escapingConn struct {
	net.Conn
	spaces, slashes int
	pastPath        bool
	// pending holds what escaping added to a read that had no room for it.
	pending []byte
}

func (c *escapingConn) Read(p []byte) (int, error) {
	if len(c.pending) == 0 {
		n, err := c.Conn.Read(p)
		if c.pastPath || n == 0 {
			return n, err
		}
		// A socket returns bytes or an error, never both.
		c.pending = c.escape(p[:n])
	}
	n := copy(p, c.pending)
	c.pending = c.pending[n:]
	return n, nil
}

func (c *escapingConn) escape(read []byte) (escaped []byte) {
	for i, b := range read {
		switch b {
		case ' ':
			c.spaces++
		case '/':
			c.slashes++
		}
		if c.pastPath = b == '?' || b == '\n' || c.spaces > 1; c.pastPath {
			return append(escaped, read[i:]...)
		}
		escaped = append(escaped, b)
		if b == '%' && c.slashes >= slashesBeforePath {
			escaped = append(escaped, "25"...)
		}
	}
	return escaped
}

// CloseWrite lets the server finish an answer to a client that is still sending.
func (c *escapingConn) CloseWrite() error { return TCP(c).CloseWrite() }
