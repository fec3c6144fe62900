package runner

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"sync/atomic"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/relay"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const (
	// maxConnections bounds what a tool can make the runner hold.
	maxConnections = 1024
	// lastWords is how long what a tool sent just before its exit may take to get through.
	lastWords = 250 * time.Millisecond
	// answerTimeout outlasts the proxy's own time to resolve and dial.
	answerTimeout = 20 * time.Second
)

// gateway is the tool's way to the proxy: loopback listeners that add the grant, so that the tool never holds it.
type gateway struct {
	proxy string
	// grant is the value of Proxy-Authorization. It is nil while a prestarted tool has no job, and then nothing gets through.
	grant   atomic.Pointer[string]
	traffic traffic
	// tallies count all of it.
	tallies *tallies
	// address is the listener that HTTP_PROXY names.
	address string
	// allowsHosts is false if the job has only loopback and tunnels.
	allowsHosts bool
	roots       toolRoots
	// trust is nil for a job without routes.
	trust *routeTrust

	ctx    context.Context
	cancel context.CancelFunc
	active atomic.Int64
}

func openGateway(network *wire.Network, proxy string, loopback netip.Addr, emit Emit) (*gateway, error) {
	g := &gateway{proxy: proxy, allowsHosts: network.AllowsHosts, roots: toolRoots{bundles: imageBundles}}
	if network.Grant != "" {
		g.setGrant(network.Grant)
	}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	g.tallies = g.traffic.startTallies(emit)
	listen := func(port int32) (*net.TCPListener, error) {
		listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(loopback, uint16(port))))
		if err != nil {
			g.close()
			return nil, err
		}
		context.AfterFunc(g.ctx, func() { listener.Close() })
		sendUnpaced(listener)
		return listener, nil
	}
	for _, tunnel := range network.Tunnels {
		listener, err := listen(tunnel.LocalPort)
		if err != nil {
			return nil, err
		}
		go g.serveTunnel(listener, tunnel.To)
	}
	listener, err := listen(0)
	if err != nil {
		return nil, err
	}
	g.address = listener.Addr().String()
	server := &http.Server{
		Handler: g, MaxHeaderBytes: 64 << 10, ErrorLog: log.New(io.Discard, "", 0),
		// Silent connections could use up the descriptors that the seal check needs.
		ConnState:   relay.Admit(maxConnections),
		BaseContext: func(net.Listener) context.Context { return g.ctx },
	}
	server.SetKeepAlivesEnabled(false)                            // EscapePaths serves one request a connection.
	go func() { _ = server.Serve(relay.EscapePaths(listener)) }() // It ends with the listener.
	return g, nil
}

func (g *gateway) setGrant(grant string) { g.grant.Store(new("Bearer " + grant)) }

// variables are what curl, Python, Go, git, pip and Node read. curl takes http_proxy in lower case only.
func (g *gateway) variables() []string {
	// A server often gives its own address as 0.0.0.0, or by the Pod's name.
	local := "localhost,127.0.0.1,::1,0.0.0.0"
	if name, err := os.Hostname(); err == nil {
		local += "," + name
	}
	address := "http://" + g.address
	variables := []string{
		"HTTP_PROXY=" + address, "http_proxy=" + address, "HTTPS_PROXY=" + address, "https_proxy=" + address,
		"NO_PROXY=" + local, "no_proxy=" + local,
	}
	// Node warns of this variable at every start, as Java does of its own, so a call with no use for them is spared both.
	if g.allowsHosts {
		variables = append(variables, "NODE_USE_ENV_PROXY=1")
	}
	return variables
}

// completeEnvironment takes the tool's variables once the image's and the call's are among them, and returns them with
// Java's options and the roots for routes added. It also learns from them which authorities the tool trusts.
func (g *gateway) completeEnvironment(env []string) []string {
	env = g.trust.addTo(env)
	g.roots.follow(env)
	if !g.allowsHosts {
		return env
	}
	return withJavaProxy(env, g.address)
}

// close ends every connection, and sends the final tallies.
func (g *gateway) close() {
	settle := func() {
		for deadline := time.Now().Add(lastWords); g.active.Load() > 0 && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
	}
	settle()
	g.cancel()
	settle()
	g.tallies.finish()
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer g.active.Add(-1)
	switch {
	case g.active.Add(1) > maxConnections:
		http.Error(w, "Toolcell: too many connections are open", http.StatusServiceUnavailable)
	case g.grant.Load() == nil:
		http.Error(w, "Toolcell: no host can be reached before the call has come; read stdin first", http.StatusForbidden)
	case r.Method == http.MethodConnect:
		g.serveConnect(w, r)
	case r.URL.Scheme == "http" && r.URL.Host != "":
		g.forward(w, r)
	case r.URL.Scheme == "https" && r.URL.Host != "":
		g.forwardOverTLS(w, r)
	default:
		http.Error(w, "Toolcell: only http:// and https:// URLs and CONNECT are proxied", http.StatusBadRequest)
	}
}

// dial tries again, since a replica that is leaving may still be in the Service.
func (g *gateway) dial(ctx context.Context) (conn net.Conn, err error) {
	for attempt := range 4 {
		time.Sleep(time.Duration(attempt) * 100 * time.Millisecond)
		if conn, err = (&net.Dialer{Timeout: 2 * time.Second}).DialContext(ctx, "tcp", g.proxy); err == nil {
			break
		}
	}
	return conn, err
}
