package runner

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"

	"github.com/toolcell/toolcell/internal/protocol/relay"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// requestTarget is the path and query as the tool wrote them, before the gateway's listener escaped them.
func requestTarget(r *http.Request) relay.Target { return relay.TargetOf(r.RequestURI).Unescaped() }

// forward passes on a plain HTTP request. The proxy strips the grant, so no server can echo it to the tool.
func (g *gateway) forward(w http.ResponseWriter, r *http.Request) {
	grant := *g.grant.Load()
	sent, received := &heldMeter{held: -int64(len(grant))}, &heldMeter{} // The grant is not the tool's traffic.
	upstream := &relay.Upstream{Conn: relay.Conn{Sent: sent.add, Received: received.add}}
	answered := false
	(&httputil.ReverseProxy{
		Rewrite: func(pr *httputil.ProxyRequest) {
			target := requestTarget(r)
			pr.Out.Header.Del(relay.EscapedPathHeader)
			// Only where it must be, since a proxy of an earlier release does not undo it.
			if _, err := url.PathUnescape(target.Path()); err != nil {
				target = target.Escaped()
				pr.Out.Header.Set(relay.EscapedPathHeader, "true")
			}
			// The host goes as the tool spelt it. Go would encode one outside ASCII without folding its case.
			pr.Out.URL = &url.URL{Scheme: "http", Host: r.URL.Host, Opaque: "//" + r.URL.Host + string(target)}
			pr.Out.Header.Set("Proxy-Authorization", grant)
		},
		Transport: &http.Transport{
			Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: g.proxy}), DisableKeepAlives: true, DisableCompression: true,
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				conn, err := g.dial(ctx)
				if err != nil {
					return nil, err
				}
				upstream.Conn.Conn = conn
				return upstream, nil
			},
		},
		FlushInterval: -1, BufferPool: relay.Buffers,
		ModifyResponse: func(answer *http.Response) error {
			sentTally, receivedTally := g.traffic.count(r.URL.Host, answer.Header)
			sent.release(sentTally)
			received.release(receivedTally)
			answered = true
			upstream.EndedEarly = g.cutReporter(r.URL.Host, answer.Header)
			whenCutShort(answer, upstream.EndedEarly)
			answer.Header.Del(wire.CutHeader)
			return upstream.ServeLarge(g.ctx, w, answer)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if errors.Is(err, relay.ErrServed) {
				return
			}
			answer := failedAnswer(r, proxyIsAway)
			if !answered {
				g.traffic.count(r.URL.Host, answer.Header)
			}
			writeRefusal(w, answer)
		},
		ErrorLog: log.New(io.Discard, "", 0),
	}).ServeHTTP(w, r)
}
