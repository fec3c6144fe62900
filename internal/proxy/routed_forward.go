package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolcell/toolcell/internal/protocol/relay"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// origin is the way to a routed host, for one route of one grant, on one of a tool's connections. Nothing else shares it.
type origin struct {
	route     string
	granted   *grantedAccess
	transport *http.Transport
	// dialled is the request that last tried to connect, with the address that it tried.
	dialled atomic.Pointer[request]
}

// notConnected is why a request has not reached its origin, in words for the tool.
type notConnected struct{ error }

// upload is the body of a tool's request. It knows of its end before the origin can.
type upload struct {
	io.ReadCloser
	ended atomic.Bool
}

func (u *upload) Read(p []byte) (int, error) {
	// The transport reads once more after the end. By then an answer may have closed the body, and an error would cut that answer.
	if u.ended.Load() {
		return 0, io.EOF
	}
	n, err := u.ReadCloser.Read(p)
	u.ended.Store(errors.Is(err, io.EOF))
	return n, err
}

// forward sends on a request that has been allowed.
func (c *routedConnection) forward(w http.ResponseWriter, r *http.Request, target relay.Target, req *request, granted *grantedAccess) {
	origin := c.originFor(req, granted)
	noteAddress := func() {
		if dialled := origin.dialled.Load(); dialled != nil {
			req.address, req.upstream = dialled.address, dialled.upstream
		}
	}
	// The log has the request before the origin can.
	recordAllowed := sync.OnceFunc(func() {
		noteAddress()
		c.proxy.record(req, nil)
	})
	r = r.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { recordAllowed() }}))
	body := &upload{ReadCloser: r.Body}
	r.Body = body

	hasBody, answered := r.ContentLength != 0, false
	// This is deferred, since a response is cut short by a panic.
	defer func() {
		if why := cutOf(c.ctx); why != nil && answered {
			c.proxy.record(req, why)
			c.report(req, wire.Allowed, why)
		}
		c.toTool.end()
	}()
	(&httputil.ReverseProxy{
		Rewrite: func(pr *httputil.ProxyRequest) {
			out := pr.Out
			// The origin gets the very path and query that were checked. The scheme is http, since the connection is encrypted already.
			path, query, hasQuery := strings.Cut(string(target), "?")
			out.URL.Scheme, out.URL.Host, out.URL.RawQuery, out.URL.ForceQuery = "http", req.target.String(), query, hasQuery
			if out.URL.Opaque = path; strings.HasPrefix(path, "//") {
				out.URL.Opaque = "" // It would be taken for a host. No route has such a path.
			}
			out.Host = c.rule.Host()
			out.Header.Del("Expect") // The server here answers it.
			// An origin that leaves a body unread takes it for the start of the next request, whose credential would go along.
			out.Close = hasBody && req.route.Name != ""
			req.route.prepare(out)
		},
		Transport: origin.transport, FlushInterval: -1, BufferPool: relay.Buffers,
		ModifyResponse: func(response *http.Response) error {
			answered = true
			if hasBody && !body.ended.Load() {
				response.Header.Set("Connection", "close") // Else the server here would discard the rest of the upload.
			}
			c.report(req, wire.Allowed, nil)
			c.toTool.begin()
			return nil
		},
		// The transport's own error is never shown, since it can quote what the origin sent.
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			var why error = failure{fmt.Errorf("%s gave no HTTP response", req.target)}
			unconnected, neverSent := errors.AsType[notConnected](err)
			switch {
			case c.ctx.Err() != nil:
				why = context.Cause(c.ctx)
			case r.Context().Err() != nil:
				why = failure{errors.New(wire.ToolLeft)}
			case neverSent:
				why = unconnected.error
			}
			noteAddress()
			c.refuse(w, req, why)
		},
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug),
	}).ServeHTTP(w, r)
}

// originFor keeps one connection to the origin, for as long as the requests stay on one route and one grant.
func (c *routedConnection) originFor(req *request, granted *grantedAccess) *origin {
	if kept := c.origin; kept != nil && kept.route == req.route.Name && kept.granted == granted {
		return kept
	}
	c.origin.close()
	caBundle := req.route.CABundle
	if req.route.Name == "" && len(granted.routes) > 0 {
		caBundle = granted.routes[0].CABundle // The host is the same off its routes.
	}
	o, template := &origin{route: req.route.Name, granted: granted}, *req
	o.transport = &http.Transport{
		DisableCompression: true, MaxResponseHeaderBytes: 256 << 10,
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			attempt := template
			defer o.dialled.Store(&attempt)
			conn, err := c.connect(&attempt, caBundle)
			if err != nil {
				return nil, notConnected{err}
			}
			return conn, nil
		},
	}
	c.origin = o
	return o
}

// connect reaches the origin, and verifies it.
func (c *routedConnection) connect(req *request, caBundle string) (net.Conn, error) {
	req.inClear = !c.rule.TLS
	server, err := c.proxy.dial(c.ctx, req)
	if err != nil {
		return nil, err
	}
	metered := relay.Conn{Conn: c.toTool.follow(server), Sent: req.lease.sent, Received: req.lease.received}
	if !c.rule.TLS {
		return metered, nil
	}
	config := &tls.Config{ServerName: req.target.Host, NextProtos: []string{"http/1.1"}}
	if caBundle != "" {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM([]byte(caBundle)) // With none in it, no origin is trusted.
	}
	ctx, cancel := context.WithTimeout(c.ctx, dialTimeout)
	defer cancel()
	conn := tls.Client(metered, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		server.Close()
		return nil, failure{relay.ExplainHandshake(err, req.target.String(), "an administrator must put its CA in the route's caBundle")}
	}
	return conn, nil
}

// close ends the connection that is kept. It does nothing for a nil origin.
func (o *origin) close() {
	if o != nil {
		o.transport.CloseIdleConnections()
	}
}
