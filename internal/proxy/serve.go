package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/relay"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// acceptConnect answers a CONNECT, with one header of the caller's. It returns the connection and what was read ahead of it.
func acceptConnect(w http.ResponseWriter, req *request, header, value string) (*net.TCPConn, *bufio.Reader, error) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, nil, err
	}
	client, ok := conn.(*net.TCPConn)
	if !ok {
		err = errors.New("the listener is not plain TCP")
	} else {
		_, err = fmt.Fprintf(client, "HTTP/1.1 200 Connection established\r\n%s: %s\r\n%s: %s\r\n%s: %s\r\n\r\n",
			wire.DecisionHeader, wire.Allowed, wire.TargetHeader, req.target, header, value)
	}
	if err != nil {
		conn.Close()
	}
	return client, buffered.Reader, err
}

// tunnel serves a CONNECT, and decrypts nothing.
func tunnel(ctx context.Context, w http.ResponseWriter, server *net.TCPConn, req *request, cutURL string) {
	client, buffered, err := acceptConnect(w, req, wire.CutHeader, cutURL)
	if err != nil {
		return
	}
	relay.Join(ctx, client, server, req.lease.sent, req.lease.received, func() error {
		early := io.LimitReader(buffered, int64(buffered.Buffered()))
		opening, err := checkServerName(io.MultiReader(early, client), req.target.Host)
		if err != nil {
			req.lease.end(err)
			return err
		}
		_, err = io.Copy(relay.Conn{Conn: server, Sent: req.lease.sent}, io.MultiReader(opening, early))
		return err
	}, func() {
		if cutOf(ctx) != nil {
			_ = client.SetLinger(0) // A reset has the runner ask why.
		}
	})
}

// writtenTarget is the path and query of a plain HTTP request, as the tool wrote them.
func writtenTarget(r *http.Request) relay.Target {
	target := relay.TargetOf(r.RequestURI)
	if r.Header.Get(relay.EscapedPathHeader) != "" {
		return target.Unescaped()
	}
	return target
}

// forward serves a plain HTTP request over the connection that was checked. That is never reused, so no two grants
// share one.
func (p *Proxy) forward(ctx context.Context, w http.ResponseWriter, r *http.Request, server *net.TCPConn, req *request, cutURL string) {
	client := http.NewResponseController(w)
	defer context.AfterFunc(ctx, func() {
		server.Close()
		// A client that has stalled must not keep its lease. If these fail, it is gone.
		_, _ = client.SetReadDeadline(time.Now().Add(farewell)), client.SetWriteDeadline(time.Now().Add(farewell))
	})()
	upstream := &relay.Upstream{Conn: relay.Conn{Conn: server, Sent: req.lease.sent, Received: req.lease.received}}
	(&httputil.ReverseProxy{
		Rewrite: func(pr *httputil.ProxyRequest) {
			pr.Out.Header.Del(relay.EscapedPathHeader)
			// The server is told the host that was authorised. It could take another spelling for another site.
			pr.Out.Host = req.target.String()
			if pr.In.URL.Port() == "" {
				pr.Out.Host = strings.TrimSuffix(pr.Out.Host, ":80")
			}
			req.route.prepare(pr.Out)
		},
		Transport: &http.Transport{
			DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 256 << 10,
			DialContext: func(context.Context, string, string) (net.Conn, error) {
				return relay.WithRequestLine(upstream, r.Method, writtenTarget(r)), nil
			},
		},
		FlushInterval: -1, BufferPool: relay.Buffers,
		ModifyResponse: func(response *http.Response) error {
			for _, ours := range []string{wire.DecisionHeader, wire.TargetHeader, wire.WhyHeader, wire.RouteHeader, wire.MethodHeader, wire.CutHeader} {
				response.Header.Del(ours)
			}
			// Not before, since an interim response, such as 100 Continue, clears the headers.
			req.describe(w.Header(), wire.Allowed)
			w.Header().Set(wire.CutHeader, cutURL)
			return upstream.ServeLarge(ctx, w, response)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if errors.Is(err, relay.ErrServed) {
				return
			}
			decision, why := wire.Failed, fmt.Errorf("%s gave no HTTP response", req.target)
			if ctx.Err() != nil {
				decision, why = wire.Denied, context.Cause(ctx)
			} else if req.routedHost {
				p.record(req, failure{why})
			}
			req.describe(w.Header(), decision)
			refuse(w, decision, why)
		},
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug),
	}).ServeHTTP(w, r)
}
