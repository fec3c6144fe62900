package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/hostrule"
)

// handshake ends the tool's TLS, with a certificate of the CA that its sandbox trusts.
func (c *routedConnection) handshake(conn net.Conn) (net.Conn, error) {
	// It reports at most once. A refusal of the proxy's own is reported ahead of the alert, as a request is ahead of its answer.
	reported, greeted := false, false
	report := func(why error) {
		if req := c.opening; !reported {
			reported = true
			c.report(&req, c.proxy.record(&req, why), why)
		}
	}
	tool := tls.Server(conn, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		greeted = true
		config, err := c.configFor(hello)
		if err != nil {
			report(err)
		}
		return config, err
	}})
	ctx, cancel := context.WithTimeout(c.ctx, keepAlive)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	err := tool.Handshake()
	switch {
	case err == nil:
		return tool, nil
	case greeted:
		report(failure{errors.New("the tool gave up its TLS handshake; for a route, its client must trust the file that SSL_CERT_FILE names")})
	case errors.As(err, new(tls.RecordHeaderError)):
		report(fmt.Errorf("the tool did not start TLS; %s", c.rule))
	}
	// Any other is a connection that a client opened and never used.
	return nil, err
}

func (c *routedConnection) configFor(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	host := c.opening.target.Host
	if name, _ := hostrule.Normalise(hello.ServerName); hello.ServerName != "" && name != host {
		return nil, fmt.Errorf("the connection starts TLS for %.100q, not for %s", hello.ServerName, host)
	}
	if slices.Contains(hello.SupportedProtos, "h2") && !slices.Contains(hello.SupportedProtos, "http/1.1") {
		return nil, errors.New("the client speaks only HTTP/2, as gRPC does, and a host with a route is served over HTTP/1.1")
	}
	key, found := c.proxy.RouteKeys().Find(c.opening.grant.Authority)
	if !found {
		return nil, failure{errNoRouteKey}
	}
	certificate, err := key.Issue(host, time.Now())
	if err != nil {
		return nil, failure{err}
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"http/1.1"}, SessionTicketsDisabled: true}, nil
}
