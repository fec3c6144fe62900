package proxy

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"slices"
	"testing"
	"testing/iotest"
)

type recorder struct {
	net.Conn
	written *bytes.Buffer
}

func (r recorder) Read([]byte) (int, error)    { return 0, io.EOF }
func (r recorder) Write(p []byte) (int, error) { return r.written.Write(p) }

// hellos are the ways to send a ClientHello that a Go server takes.
func hellos(name string) map[string][]byte {
	var written bytes.Buffer
	_ = tls.Client(recorder{written: &written}, &tls.Config{ServerName: name}).Handshake() // It gets no answer.
	whole := written.Bytes()
	var fragmented []byte
	for piece := range slices.Chunk(whole[5:], 7) {
		fragmented = append(append(fragmented, 22, 3, 1, 0, byte(len(piece))), piece...)
	}
	return map[string][]byte{
		"whole": whole, "in fragments": fragmented,
		"with an odd version": slices.Concat([]byte{22, 4}, whole[2:]),
		"after a warning":     slices.Concat([]byte{21, 0, 0, 0, 2, 1, 90}, whole),
	}
}

func TestAHelloPassesOnlyForItsHost(t *testing.T) {
	for name, want := range map[string]bool{"a.test": true, "A.TEST": true, "localhost": true, "b.test": false} {
		for form, hello := range hellos(name) {
			opening, err := checkServerName(iotest.OneByteReader(bytes.NewReader(hello)), "a.test")
			if (err == nil) != want || (want && !bytes.Equal(opening.Bytes(), hello)) {
				t.Errorf("%s, %s: got %v", name, form, err)
			}
		}
	}
}

func TestOtherProtocolsPass(t *testing.T) {
	for _, opening := range []string{"", "GET /", "\x00\x00\x00\x08", "\x16\x01\x00\x00\x07\x00\x00\x00", "\x16\x01\x00"} {
		if _, err := checkServerName(bytes.NewReader([]byte(opening)), "a.test"); err != nil {
			t.Errorf("%q: %v", opening, err)
		}
	}
}

func FuzzServerName(f *testing.F) {
	for _, hello := range hellos("b.test") {
		f.Add(hello)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rest := bytes.NewReader(data)
		opening, err := checkServerName(rest, "a.test")
		if err != nil {
			return
		}
		if !bytes.Equal(opening.Bytes(), data[:len(data)-rest.Len()]) {
			t.Fatal("bytes are lost")
		}
		_ = tls.Server(readOnly{reader: bytes.NewReader(data)}, &tls.Config{GetConfigForClient: func(h *tls.ClientHelloInfo) (*tls.Config, error) {
			if h.ServerName == "b.test" {
				t.Error("a server sees another name")
			}
			return nil, io.EOF
		}}).Handshake()
	})
}
