package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"
)

const dialTimeout = 10 * time.Second

// dial connects an authorised request to the first of its host's permitted addresses that answers.
func (p *Proxy) dial(ctx context.Context, req *request) (*net.TCPConn, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dialTimeout)
	defer cancel()
	permitted, err := p.permitted(ctx, req)
	if err != nil {
		return nil, err
	}
	for i, address := range permitted {
		req.address, req.upstream = address, p.Upstream.carries(req.target, address)
		// An address that hangs must leave time for the next.
		attempt, cancel := context.WithTimeout(ctx, dialTimeout/time.Duration(min(len(permitted)-i, 4)))
		var server *net.TCPConn
		server, err = p.connect(attempt, req)
		cancel()
		if err == nil {
			return server, nil
		}
		// More tries of a wrong login could only lock the account.
		if errors.Is(err, errLogin) {
			break
		}
	}
	return nil, failure{err}
}

// permitted returns the addresses to try, or why there is none.
func (p *Proxy) permitted(ctx context.Context, req *request) ([]netip.Addr, error) {
	addresses, err := p.resolve(ctx, req.target.Host)
	if err != nil {
		return nil, failure{fmt.Errorf("%s does not resolve", req.target.Host)}
	}
	var permitted []netip.Addr
	var refusal error
	var byName bool
	for _, address := range addresses {
		if err := req.classify(address); err != nil {
			req.address, refusal = address, fmt.Errorf("%s is at %w", req.target.Host, err)
		} else if !byName {
			// Asking for the name a second time would be the same request.
			permitted, byName = append(permitted, address.Unmap()), p.Upstream.resolves(req.target, address.Unmap())
		}
	}
	// An upstream proxy that is given the name may pick any of its addresses, so all must pass.
	if len(permitted) == 0 || (byName && refusal != nil) {
		return nil, refusal
	}
	return permitted, nil
}

// classify goes by the route's own private ranges, if the request has a route.
func (req *request) classify(address netip.Addr) error {
	if req.route.Name == "" {
		return Classify(address, req.grant.PrivateCIDRs)
	}
	err := Classify(address, req.route.PrivateCIDRs)
	if err == nil && req.inClear && req.route.Header != "" && !within(address.Unmap(), req.route.PrivateCIDRs) {
		return errInClear
	}
	return err
}

// resolve returns at least one address, or an error.
func (p *Proxy) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	// Rooted, or the search path would let a Service of the cluster stand in for a public name.
	if !strings.HasSuffix(host, ".svc") {
		host += "."
	}
	addresses, err := p.Resolve(ctx, "ip", host)
	if err == nil && len(addresses) == 0 {
		err = errors.New("no address")
	}
	return addresses, err
}

func (p *Proxy) connect(ctx context.Context, req *request) (*net.TCPConn, error) {
	if req.upstream {
		server, err := p.Upstream.connect(ctx, req.target, req.address)
		if err != nil {
			return nil, fmt.Errorf("%s cannot be reached: %w", req.target, err)
		}
		return server, nil
	}
	server, err := p.Dial(ctx, "tcp", netip.AddrPort{}, netip.AddrPortFrom(req.address, req.target.Port))
	if err != nil {
		return nil, fmt.Errorf("%s does not answer: %w", req.target, withoutAddress(err))
	}
	return server, nil
}

// withoutAddress returns the cause of a dial's error. The tool reads it, and addresses are for the log alone.
func withoutAddress(err error) error {
	if errors.As(err, new(*net.DNSError)) {
		return errors.New("its name does not resolve")
	}
	if cause := errors.Unwrap(err); cause != nil {
		return cause
	}
	return err
}
