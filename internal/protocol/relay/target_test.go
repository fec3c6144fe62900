package relay

import (
	"bytes"
	"io"
	"net"
	"strings"
	"testing"
	"testing/iotest"
)

// stream is a connection that reads and writes in memory.
type stream struct {
	net.Conn
	in  io.Reader
	out bytes.Buffer
}

func (s *stream) Read(p []byte) (int, error)  { return s.in.Read(p) }
func (s *stream) Write(p []byte) (int, error) { return s.out.Write(p) }

func FuzzEscapingIsUndoneHoweverTheLineIsSplit(f *testing.F) {
	for _, seed := range []string{"", "%", "%25", "%2525%", "a%zz?%25", "/%2/5", "?%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target := Target("/" + strings.NewReplacer(" ", "", "\n", "").Replace(text))
		request := func(target Target) string {
			return "GET http://[fe80::1%25a]" + string(target) + " HTTP/1.1\r\nA: http://a/%\r\n\r\n"
		}
		for _, split := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader} {
			got, err := io.ReadAll(split(&escapingConn{Conn: &stream{in: strings.NewReader(request(target))}}))
			if want := request(target.Escaped()); string(got) != want || err != nil {
				t.Errorf("read %q, %v; want %q", got, err, want)
			}
		}
		if got := TargetOf("http://a" + string(target.Escaped())).Unescaped(); got != target {
			t.Errorf("got %q, want %q", got, target)
		}
	})
}

func TestTheRequestLineIsReplacedHoweverItIsSplit(t *testing.T) {
	const written = "GET /other HTTP/1.1\r\nHost: a\r\n\r\nbody\n"
	for i := range len(written) {
		sent := &stream{}
		conn := WithRequestLine(sent, "PUT", "//a|b")
		for _, part := range []string{written[:i], written[i:]} {
			if n, err := io.WriteString(conn, part); n != len(part) || err != nil {
				t.Fatalf("wrote %d of %q, with error %v", n, part, err)
			}
		}
		if got := sent.out.String(); got != "PUT //a|b HTTP/1.1\r\nHost: a\r\n\r\nbody\n" {
			t.Errorf("split at %d, sent %q", i, got)
		}
	}
}
