package proxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/toolcell/toolcell/internal/hostrule"
)

const maxHelloBytes = 32 << 10

// checkServerName reads as much of a connection's opening as shows whether it is TLS for another host, and returns
// what it read. No name passes, and so does localhost, which is what the client of a tunnel believes it has dialled.
func checkServerName(client io.Reader, host string) (opening *bytes.Buffer, _ error) {
	opening = &bytes.Buffer{}
	client = io.TeeReader(io.LimitReader(client, maxHelloBytes), opening)
	// A TLS record begins with a type from 20 to 24, and the major version 3.
	var start [2]byte
	if _, err := io.ReadFull(client, start[:1]); err != nil || start[0] < 20 || start[0] > 24 {
		return opening, ignoreEOF(err)
	}
	if _, err := io.ReadFull(client, start[1:]); err != nil || start[1] != 3 {
		return opening, ignoreEOF(err)
	}

	var hello *tls.ClientHelloInfo
	_ = tls.Server(readOnly{reader: io.MultiReader(bytes.NewReader(start[:]), client)}, &tls.Config{
		GetConfigForClient: func(h *tls.ClientHelloInfo) (*tls.Config, error) {
			hello = h
			return nil, errors.ErrUnsupported // Ends the handshake, which has shown what was wanted.
		},
	}).Handshake()
	if hello == nil {
		return nil, cut{errors.New("the connection starts like TLS, but has no readable ClientHello")}
	}
	if name, _ := hostrule.Normalise(hello.ServerName); hello.ServerName != "" && name != host && name != "localhost" {
		return nil, cut{fmt.Errorf("the connection starts TLS for %.100q, not for %s", hello.ServerName, host)}
	}
	return opening, nil
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// readOnly lets crypto/tls parse a ClientHello, and discards its answer.
type readOnly struct {
	net.Conn
	reader io.Reader
}

func (c readOnly) Read(p []byte) (int, error)  { return c.reader.Read(p) }
func (c readOnly) Write(p []byte) (int, error) { return len(p), nil }
