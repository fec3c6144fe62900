package runner

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"

	"github.com/toolcell/toolcell/internal/protocol/relay"
)

// forwardOverTLS serves a client that sends an https:// URL and leaves TLS to its proxy, as axios does. The gateway
// speaks TLS itself, through a tunnel, so the egress proxy decides and sees what it would for any other client.
func (g *gateway) forwardOverTLS(w http.ResponseWriter, r *http.Request) {
	// The name to verify comes from the tool alone. Whoever is on the path to the proxy must not choose it.
	host := strings.TrimSuffix(strings.ToLower(r.URL.Hostname()), ".")
	origin := net.JoinHostPort(host, cmp.Or(r.URL.Port(), "443"))
	tunnel, answer, err := g.requestTunnel(origin, true)
	if err != nil {
		g.refuse(w, origin, unreachable())
		return
	}
	defer tunnel.Close()
	if answer.StatusCode != http.StatusOK {
		g.refuse(w, origin, answer)
		return
	}

	var sent, received heldMeter
	var metered net.Conn = relay.Conn{Conn: tunnel, Sent: sent.add, Received: received.add}
	answered := false
	tallied := func() bool { return answered }
	if isRouted(answer) {
		routed := g.routedTunnel(tunnel, answer)
		defer routed.Close()
		metered, tallied = routed, routed.wasReported // The proxy's report tallies the request, ahead of any answer.
	}
	conn, err := g.handshake(r.Context(), metered, host, origin)
	if err != nil {
		g.refuse(w, origin, failedAnswer(r, err.Error()))
		return
	}
	(&httputil.ReverseProxy{
		Rewrite: func(pr *httputil.ProxyRequest) {
			pr.Out.URL.Scheme = "http" // The connection is encrypted already.
			pr.Out.Host = origin
			if r.URL.Port() == "" {
				pr.Out.Host = strings.TrimSuffix(pr.Out.Host, ":443")
			}
		},
		Transport: &http.Transport{
			DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 256 << 10,
			DialContext: func(context.Context, string, string) (net.Conn, error) {
				return relay.WithRequestLine(conn, r.Method, requestTarget(r)), nil
			},
		},
		FlushInterval: -1, BufferPool: relay.Buffers,
		ModifyResponse: func(response *http.Response) error {
			if !tallied() {
				answered = true
				sentTally, receivedTally := g.traffic.count(origin, answer.Header)
				sent.release(sentTally)
				received.release(receivedTally)
				whenCutShort(response, g.cutReporter(origin, answer.Header))
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			failed := failedAnswer(r, origin+" gave no HTTP response")
			if !tallied() {
				g.traffic.count(origin, failed.Header)
			}
			writeRefusal(w, failed)
		},
		ErrorLog: log.New(io.Discard, "", 0),
	}).ServeHTTP(w, r)
}

// handshake starts TLS with host, whose host:port is origin. Its error is written for the tool's author.
func (g *gateway) handshake(ctx context.Context, tunnel net.Conn, host, origin string) (*tls.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	roots, unused := g.roots.pool()
	conn := tls.Client(tunnel, &tls.Config{ServerName: host, RootCAs: roots, NextProtos: []string{"http/1.1"}})
	if err := conn.HandshakeContext(ctx); err != nil {
		advice := "name its CA's file in SSL_CERT_FILE, in the call's env"
		if unused != nil {
			advice = unused.Error()
		}
		return nil, relay.ExplainHandshake(err, origin, advice)
	}
	return conn, nil
}
