package proxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/hostrule"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// farewell is how long a client that the proxy has finished with can hold its connection by stalling.
const farewell = 2 * time.Second

// Config is what a Proxy depends on.
type Config struct {
	Keys      func() grant.Keys
	RouteKeys func() grant.RouteKeys
	Limits    Limits
	// CanaryPort is where this host's canary listens.
	CanaryPort uint16
	Resolve    func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial       func(ctx context.Context, network string, from, to netip.AddrPort) (*net.TCPConn, error)
	// Upstream is nil if every host is dialled directly.
	Upstream *Upstream
	Log      *slog.Logger
	Metrics  prometheus.Registerer
}

// Proxy is an http.Handler.
type Proxy struct {
	Config
	accounts accounts
	cuts     cuts
	metrics  metrics
}

// New returns a proxy.
func New(config Config) *Proxy {
	p := &Proxy{Config: config, metrics: newMetrics(config.Metrics)}
	p.accounts = accounts{limits: config.Limits, open: p.metrics.open, byUID: map[string]*account{}}
	return p
}

// A request is one decision in the making.
type request struct {
	grant        grant.Grant
	from, method string
	target       hostrule.Target
	// routedHost says that the request was held against the routes of its host. route is zero unless one covers its path.
	routedHost bool
	route      openRoute
	// inClear says that the proxy sends the request itself, without TLS.
	inClear bool
	address netip.Addr
	// upstream says that the address is reached through the upstream proxy.
	upstream bool
	lease    *lease
}

func (req *request) shownMethod() string { return fmt.Sprintf("%.16s", req.method) }

// failure is a request that is allowed, but cannot be served.
type failure struct{ error }

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The server goes on to read what is left of the body, which may never come. A tunnel is closed by then.
	defer func() { _ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(farewell)) }()
	switch forItself := r.Method != http.MethodConnect && r.URL.Host == ""; {
	case forItself && r.URL.Path == wire.VouchPath:
		p.vouch(w, r)
	case forItself && strings.HasPrefix(r.URL.Path, wire.CutsPath):
		p.cuts.ServeHTTP(w, r)
	default:
		p.serveTool(w, r)
	}
}

func (p *Proxy) serveTool(w http.ResponseWriter, r *http.Request) {
	req := &request{from: r.RemoteAddr, method: r.Method, inClear: r.Method != http.MethodConnect}
	granted, err := p.authorise(r, req)
	routed, weight := asksForRoutes(r, granted), 1
	if routed {
		weight = routedWeight
	}
	if err == nil {
		req.lease, err = p.accounts.lease(req.grant, weight, p.metrics.bytes)
	}
	var server *net.TCPConn
	if err == nil {
		defer req.lease.release()
		if routed {
			p.serveRouted(req.lease.watch(r.Context(), req.grant.Expires), w, req, granted)
			return
		}
		server, err = p.dial(r.Context(), req)
	}
	decision := p.record(req, err)
	if err != nil {
		req.describe(w.Header(), decision)
		refuse(w, decision, err)
		return
	}
	defer server.Close()

	ctx := req.lease.watch(r.Context(), req.grant.Expires)
	cutURL, ended := p.cuts.follow(ctx, r)
	// Cutting a connection is a decision too. It is deferred, since a response is cut short by a panic.
	defer func() {
		ended()
		if why := cutOf(ctx); why != nil {
			p.record(req, why)
		}
	}()
	if r.Method == http.MethodConnect {
		tunnel(ctx, w, server, req, cutURL)
	} else {
		p.forward(ctx, w, r, server, req, cutURL)
	}
}

// authorise decides a request by its grant alone. No name reaches the resolver before that.
func (p *Proxy) authorise(r *http.Request, req *request) (granted access, err error) {
	target, targetErr := targetOf(r)
	req.target = target
	token, found := strings.CutPrefix(r.Header.Get("Proxy-Authorization"), "Bearer ")
	if !found {
		return granted, errors.New("the request has no grant")
	}
	if req.grant, err = grant.Verify(token, p.Keys(), time.Now()); err != nil {
		return granted, fmt.Errorf("the grant is refused: %w", err)
	}
	if targetErr != nil {
		return granted, targetErr
	}
	switch granted = p.accessOf(req.grant, target); {
	case asksForRoutes(r, granted):
		return granted, nil
	case r.Method != http.MethodConnect && len(granted.rules) > 0 && !granted.rules[0].TLS:
		return granted, granted.chooseRoute(r, writtenTarget(r), req)
	}
	return granted, granted.checkHost(target)
}

// asksForRoutes says that the requests inside a CONNECT are to be decided one by one. A runner does not offer that for network.tunnels.
func asksForRoutes(r *http.Request, granted access) bool {
	return r.Method == http.MethodConnect && len(granted.rules) > 0 && r.Header.Get(wire.NotesHeader) != ""
}

func targetOf(r *http.Request) (hostrule.Target, error) {
	var defaultPort uint16
	if r.Method != http.MethodConnect {
		if r.URL.Scheme != "http" {
			return hostrule.Target{}, errors.New("only http:// URLs and CONNECT are proxied; HTTPS needs a client that uses CONNECT")
		}
		defaultPort = 80
	}
	target, err := hostrule.ParseTarget(r.URL.Host, defaultPort)
	if err != nil {
		return hostrule.Target{}, fmt.Errorf("%.100q %w", r.URL.Host, err)
	}
	return target, nil
}

// record writes the one log line of a decision. It leaves out paths and queries, which can hold a credential.
func (p *Proxy) record(req *request, err error) wire.Decision {
	decision, why, address := wire.Allowed, "", ""
	if err != nil {
		decision, why = wire.Denied, err.Error()
	}
	if errors.As(err, new(failure)) {
		decision = wire.Failed
	}
	if req.address.IsValid() {
		address = req.address.String()
	}
	p.metrics.decisions.WithLabelValues(string(decision)).Inc()
	if req.route.Name != "" {
		p.metrics.routeRequests.WithLabelValues(req.route.Name, string(decision)).Inc()
	}
	p.Log.Info("decision", "decision", decision, "execution", req.grant.Execution, "uid", req.grant.UID, "from", req.from,
		"route", req.route.Name, "method", req.shownMethod(), "host", req.target.Host, "port", req.target.Port, "address", address,
		"upstream", req.upstream, "why", why)
	return decision
}

// describe puts on an answer what the runner tallies it by.
func (req *request) describe(answer http.Header, decision wire.Decision) {
	answer.Set(wire.DecisionHeader, string(decision))
	if req.target.Host != "" {
		answer.Set(wire.TargetHeader, req.target.String())
	}
	if req.routedHost {
		answer.Set(wire.RouteHeader, req.route.Name)
		answer.Set(wire.MethodHeader, req.shownMethod())
	}
}

func refuse(w http.ResponseWriter, decision wire.Decision, why error) {
	status := http.StatusForbidden
	if decision == wire.Failed {
		status = http.StatusBadGateway
	}
	w.Header().Set(wire.WhyHeader, why.Error())
	w.Header().Set("Connection", "close")
	http.Error(w, "Toolcell: "+why.Error(), status)
}
