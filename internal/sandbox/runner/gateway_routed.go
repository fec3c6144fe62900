package runner

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/toolcell/toolcell/internal/protocol/relay"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// isRouted says that the proxy ends the TLS of the tunnel that it has opened.
func isRouted(answer *http.Response) bool { return answer.Header.Get(wire.NotesHeader) != "" }

// routedTunnel is the tool's connection to a host that has routes. The runner cannot read its requests, so the proxy reports
// each one ahead of its answer. What was sent before a report is that request's, and so is what is received after it.
type routedTunnel struct {
	*relay.Framed
	gateway     *gateway
	socket      *net.TCPConn
	destination wire.Tally
	// grant is the last that the proxy was given on this connection. Only Write uses it.
	grant string
	// unreported are the bytes sent since the last report, and lastSent is the meter of that report.
	unreported atomic.Int64
	lastSent   atomic.Pointer[relay.Meter]
	received   heldMeter
}

func (g *gateway) routedTunnel(socket *net.TCPConn, answer *http.Response) *routedTunnel {
	t := &routedTunnel{gateway: g, socket: socket, destination: tallyOf("", answer.Header), grant: answer.Request.Header.Get("Proxy-Authorization")}
	t.Framed = relay.NewFramed(socket, t.hear)
	return t
}

func (t *routedTunnel) hear(note []byte) error {
	var report wire.Report
	if err := json.Unmarshal(note, &report); err != nil {
		return err
	}
	if report.Cut {
		t.gateway.traffic.countCut(reported(t.destination, report))
		return nil
	}
	sent, received := t.gateway.traffic.countAs(reported(t.destination, report))
	t.lastSent.Store(&sent)
	t.received.release(received)
	return sent(t.unreported.Swap(0))
}

func (t *routedTunnel) wasReported() bool { return t.lastSent.Load() != nil }

func (t *routedTunnel) Read(p []byte) (int, error) {
	n, err := t.Framed.Read(p)
	_ = t.received.add(int64(n)) // A tally refuses nothing.
	return n, err
}

// Write passes on a session's newer grant first, so that a kept connection has the credentials of today's call.
func (t *routedTunnel) Write(p []byte) (int, error) {
	if newest := *t.gateway.grant.Load(); newest != t.grant {
		t.grant = newest
		t.Note([]byte(strings.TrimPrefix(newest, "Bearer ")))
	}
	t.unreported.Add(int64(len(p)))
	return t.Framed.Write(p)
}

func (t *routedTunnel) Close() error {
	if sent := t.lastSent.Load(); sent != nil {
		_ = (*sent)(t.unreported.Swap(0))
	}
	return t.Framed.Close()
}

// join copies both ways, until the proxy has finished with the connection.
func (t *routedTunnel) join(client *net.TCPConn, early []byte) {
	defer t.Close()
	defer context.AfterFunc(t.gateway.ctx, func() {
		client.Close()
		t.Close()
	})()
	sending := make(chan struct{})
	go func() {
		defer close(sending)
		if _, err := t.Write(early); err == nil {
			_, _ = io.Copy(t, promptlyAcknowledged{client})
		}
		_ = t.socket.CloseWrite() // The proxy then reports the request that the tool has left.
	}()
	if t.CopyTo(client, t.received.add) == nil {
		// A tool that is still sending would lose the answer to a reset.
		_ = client.CloseWrite()
		<-sending
	}
}
