package runner

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/relay"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// serveTunnel serves one entry of network.tunnels, whose bytes the proxy never decrypts.
func (g *gateway) serveTunnel(listener *net.TCPListener, to string) {
	for {
		client, err := listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(50 * time.Millisecond) // Descriptors may come free.
			continue
		}
		go func() {
			defer client.Close()
			defer g.active.Add(-1)
			if g.active.Add(1) <= maxConnections && g.grant.Load() != nil {
				g.connect(client, nil, to, false, func(*http.Response) error { return nil })
			}
		}()
	}
}

func (g *gateway) serveConnect(w http.ResponseWriter, r *http.Request) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // What is buffered is there to peek.
	g.connect(relay.TCP(conn), early, r.URL.Host, true, func(answer *http.Response) error {
		status, text := answer.Status, "\r\n"
		if answer.StatusCode != http.StatusOK {
			why := "Toolcell: " + answer.Header.Get(wire.WhyHeader)
			text = fmt.Sprintf("Connection: close\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s\n", len(why)+1, why)
			// Python and Go show this line alone, and the refusal tells a tool with routes which URLs it has.
			if g.trust != nil {
				status += " (" + why + ")"
			}
		}
		_, err := fmt.Fprintf(conn, "HTTP/1.1 %s\r\n%s", status, text)
		return err
	})
}

// connect asks the proxy for a tunnel, tells reply its answer, and on success joins the client to it.
func (g *gateway) connect(client *net.TCPConn, early []byte, target string, mayBeRouted bool, reply func(*http.Response) error) {
	server, answer, err := g.requestTunnel(target, mayBeRouted)
	if err != nil {
		answer = unreachable()
	} else {
		defer server.Close()
	}
	if isRouted(answer) {
		if reply(answer) == nil {
			g.routedTunnel(server, answer).join(client, early)
		}
		return
	}
	sent, received := g.traffic.count(target, answer.Header)
	if reply(answer) != nil || answer.StatusCode != http.StatusOK {
		return
	}
	// However the tunnel ends, the tool sees its connection close.
	relay.Join(g.ctx, client, server, sent, received, func() error {
		_, err := relay.Conn{Conn: server, Sent: sent}.Write(early)
		return err
	}, g.cutReporter(target, answer.Header))
}

// requestTunnel returns an answer whose Request is the one that it sent.
func (g *gateway) requestTunnel(target string, mayBeRouted bool) (*net.TCPConn, *http.Response, error) {
	conn, err := g.dial(g.ctx)
	if err != nil {
		return nil, nil, err
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{"Proxy-Authorization": {*g.grant.Load()}}}
	if mayBeRouted {
		request.Header.Set(wire.NotesHeader, "true")
	}
	var answer *http.Response
	if err = errors.Join(conn.SetDeadline(time.Now().Add(answerTimeout)), request.Write(conn)); err == nil {
		// A byte at a time, so that nothing of a server that speaks first is left in a buffer.
		answer, err = http.ReadResponse(bufio.NewReaderSize(byteReader{conn}, 256), request)
	}
	if err := errors.Join(err, conn.SetDeadline(time.Time{})); err != nil {
		conn.Close()
		return nil, nil, err
	}
	return conn.(*net.TCPConn), answer, nil
}

type byteReader struct{ io.Reader }

func (r byteReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }
