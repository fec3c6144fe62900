package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/hostrule"
	"github.com/toolcell/toolcell/internal/protocol/relay"
	"github.com/toolcell/toolcell/internal/protocol/route"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// keepAlive is how long a tool's connection to a routed host is kept between requests, as an origin would keep it.
const keepAlive = time.Minute

// routedConnection is a CONNECT to a host that has routes. The proxy takes the origin's place, and decides each request.
type routedConnection struct {
	proxy *Proxy
	// ctx ends when the connection is cut.
	ctx context.Context
	// opening is the CONNECT, and rule one of its routes, which all agree on the scheme.
	opening request
	rule    route.Rule
	runner  *relay.Framed
	// toTool is the runner's connection, for the tool's own bytes.
	toTool gatherer
	// current changes when the runner sends a newer grant.
	current atomic.Pointer[grantedAccess]
	origin  *origin
}

type grantedAccess struct {
	grant grant.Grant
	access
}

// serveRouted lasts as long as the connection.
func (p *Proxy) serveRouted(ctx context.Context, w http.ResponseWriter, req *request, a access) {
	conn, buffered, err := acceptConnect(w, req, wire.NotesHeader, "true")
	if err != nil {
		return
	}
	defer closeGently(conn)
	if buffered.Buffered() > 0 {
		return // A runner waits for the answer, which says whether to send frames.
	}
	c := &routedConnection{proxy: p, ctx: ctx, opening: *req, rule: a.rules[0]}
	c.current.Store(&grantedAccess{req.grant, a})
	defer func() { c.origin.close() }()

	closed := make(chan struct{})
	c.runner = relay.NewFramed(conn, c.renew)
	c.toTool.Conn = c.runner
	defer c.sendReports()
	// A tool that has stalled must not keep its lease.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(farewell, func() { conn.Close() }) })()
	var tool net.Conn = heldOpen{&c.toTool, sync.OnceFunc(func() { close(closed) })}
	if c.rule.TLS {
		if tool, err = c.handshake(tool); err != nil {
			return
		}
	}
	server := &http.Server{
		Handler: c, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: keepAlive, IdleTimeout: min(keepAlive, p.Limits.Idle/2), MaxHeaderBytes: 64 << 10,
		DisableGeneralOptionsHandler: true, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug),
	}
	_ = server.Serve(&oneConnection{tool}) // It returns once it has begun to serve the connection.
	<-closed
}

// renew takes a session's newer grant, so that a connection which a kernel keeps gets today's credentials and routes.
func (c *routedConnection) renew(token []byte) error {
	renewed, err := grant.Verify(string(token), c.proxy.Keys(), time.Now())
	if err != nil || renewed.UID != c.opening.grant.UID {
		return errors.New("the newer grant is refused")
	}
	c.current.Store(&grantedAccess{renewed, c.proxy.accessOf(renewed, c.opening.target)})
	c.opening.lease.expireAt(renewed.Expires)
	return nil
}

// ServeHTTP serves one of the tool's requests. They come one after another.
func (c *routedConnection) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	req, current := c.opening, c.current.Load()
	req.grant, req.method, req.routedHost = current.grant, r.Method, true
	target := relay.Target(r.RequestURI)
	if r.URL.Host != "" {
		target = relay.TargetOf(r.RequestURI)
	}
	var err error
	switch named, _ := hostrule.ParseTarget(r.Host, c.rule.DefaultPort()); {
	case c.ctx.Err() != nil:
		err = context.Cause(c.ctx)
	case named != req.target || r.Method == http.MethodConnect:
		err = fmt.Errorf("the request names another host than %s, which its connection is for", req.target)
	case len(current.rules) > 0 && current.rules[0].TLS != c.rule.TLS:
		err = fmt.Errorf("the routes of %s have changed; connect again", req.target)
	default:
		err = current.chooseRoute(r, target, &req)
	}
	if err != nil {
		c.refuse(w, &req, err)
		return
	}
	c.forward(w, r, target, &req, current)
}

func (c *routedConnection) refuse(w http.ResponseWriter, req *request, why error) {
	decision := c.proxy.record(req, why)
	c.report(req, decision, why)
	refuse(w, decision, why)
}

// report tells the runner of a request, ahead of its answer.
func (c *routedConnection) report(req *request, decision wire.Decision, why error) {
	report := wire.Report{Route: req.route.Name, Method: req.shownMethod(), Decision: decision}
	if why != nil {
		report.Why, report.Cut = why.Error(), decision == wire.Allowed
	}
	note, _ := json.Marshal(report) // Strings always encode.
	c.runner.Note(note)
}

// sendReports sends those that no bytes have followed.
func (c *routedConnection) sendReports() {
	_ = c.runner.SetWriteDeadline(time.Now().Add(farewell))
	_, _ = c.runner.Write(nil) // The runner may be gone.
}
