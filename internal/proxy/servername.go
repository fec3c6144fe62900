package proxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/toolcell/toolcell/internal/protocol/hostrule"
)

const maxHelloBytes = 32 << 10

// checkServerName reads as much of a connection's opening as shows whether it is TLS for another host, and returns
// what it read. No name passes, and so does localhost, which is what the client of a tunnel believes it has dialled.
func checkServerName(client io.Reader, host string) (opening *bytes.Buffer, _ error) {
	opening = &bytes.Buffer{}
	client = io.TeeReader(io.LimitReader(client, maxHelloBytes), opening)
	if isTLS, err := startsTLS(client); !isTLS {
		return opening, ignoreEOF(err)
	}
	start := bytes.NewReader(bytes.Clone(opening.Bytes()))

	var hello *tls.ClientHelloInfo
	_ = tls.Server(readOnly{reader: io.MultiReader(start, client)}, &tls.Config{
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

// startsTLS reads no more than it must, since the client of another protocol may be waiting for an answer.
func startsTLS(client io.Reader) (bool, error) {
	const alert, handshake, clientHello = 21, 22, 1
	// A record has a type from 20 to 24, two bytes of version, two of length, and then its content.
	var start [6]byte
	if _, err := io.ReadFull(client, start[:1]); err != nil || start[0] < 20 || start[0] > 24 {
		return false, err
	}
	if _, err := io.ReadFull(client, start[1:2]); err != nil || start[1] == 3 {
		return err == nil, err
	}
	// The major version should be 3, but Go's servers take any below 16 before a hello. Those bytes are also how
	// other protocols write a length, so more has to match.
	if start[1] >= 16 || (start[0] != alert && start[0] != handshake) {
		return false, nil
	}
	if _, err := io.ReadFull(client, start[2:]); err != nil {
		return false, err
	}
	if start[0] == alert {
		return start[3] == 0 && start[4] == 2, nil
	}
	return start[5] == clientHello, nil
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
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
