package relay

import (
	"bytes"
	"net"
	"strings"
)

// EscapedPathHeader on a request to the proxy says that each % of its path was written as %25. Go's server refuses a
// path such as /%zz, so that is the only way to carry one.
const EscapedPathHeader = "Toolcell-Escaped-Path"

// A Target is a request's path and query, as the client wrote them. net/url cannot hold one: it decodes and
// re-encodes a path.
type Target string

// TargetOf takes the target from the absolute URL of a request line. It always begins with a slash.
func TargetOf(requestURI string) Target {
	_, rest, _ := strings.Cut(requestURI, "://")
	start := strings.IndexAny(rest, "/?")
	if start < 0 {
		return "/"
	}
	return Target("/" + strings.TrimPrefix(rest[start:], "/"))
}

// Path is the part before the query.
func (t Target) Path() string {
	path, _, _ := strings.Cut(string(t), "?")
	return path
}

// Escaped writes each % of the path as %25.
func (t Target) Escaped() Target { return t.replaceInPath("%", "%25") }

// Unescaped undoes Escaped.
func (t Target) Unescaped() Target { return t.replaceInPath("%25", "%") }

func (t Target) replaceInPath(from, to string) Target {
	path := t.Path()
	return Target(strings.ReplaceAll(path, from, to)) + t[len(path):]
}

// WithRequestLine returns a connection for one request, which sends this method and target in place of the first line
// that is written to it. No URL makes an http.Transport write a target such as //a|b.
func WithRequestLine(conn net.Conn, method string, target Target) net.Conn {
	return &lineReplacer{Conn: conn, line: method + " " + string(target) + " HTTP/1.1\r\n"}
}

type lineReplacer struct {
	net.Conn
	// line is empty once it has been sent.
	line string
}

func (c *lineReplacer) Write(p []byte) (int, error) {
	if c.line == "" {
		return c.Conn.Write(p)
	}
	if _, rest, found := bytes.Cut(p, []byte("\n")); found {
		replaced := append([]byte(c.line), rest...)
		c.line = ""
		if _, err := c.Conn.Write(replaced); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
