package runner

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/toolcell/toolcell/internal/relay"
	"github.com/toolcell/toolcell/internal/wire"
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
	proxy, grant string
	tallies      *tallies
	// address is the listener that HTTP_PROXY names.
	address string

	ctx    context.Context
	cancel context.CancelFunc
	active atomic.Int64
}

func openGateway(network *wire.Network, proxy string, loopback netip.Addr, out *emitter) (*gateway, error) {
	g := &gateway{proxy: proxy, grant: "Bearer " + network.Grant}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	g.tallies = startTallies(g.ctx, out)
	listen := func(port int32) (*net.TCPListener, error) {
		listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(loopback, uint16(port))))
		if err != nil {
			g.cancel()
			return nil, err
		}
		context.AfterFunc(g.ctx, func() { listener.Close() })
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
	go func() { _ = server.Serve(listener) }() // It ends with the listener.
	return g, nil
}

// variables are what curl, Python, Go, git, pip and Node read. curl takes http_proxy in lower case only.
func (g *gateway) variables() []string {
	const local = "localhost,127.0.0.1,::1"
	address := "http://" + g.address
	return []string{
		"HTTP_PROXY=" + address, "http_proxy=" + address, "HTTPS_PROXY=" + address, "https_proxy=" + address,
		"NO_PROXY=" + local, "no_proxy=" + local, "NODE_USE_ENV_PROXY=1",
	}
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
			if g.active.Add(1) <= maxConnections {
				g.connect(client, nil, to, func(*http.Response) error { return nil })
			}
		}()
	}
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer g.active.Add(-1)
	switch {
	case g.active.Add(1) > maxConnections:
		http.Error(w, "Toolcell: too many connections are open", http.StatusServiceUnavailable)
	case r.Method == http.MethodConnect:
		g.serveConnect(w, r)
	case r.URL.Scheme != "http" || r.URL.Host == "":
		http.Error(w, "Toolcell: only http:// URLs and CONNECT are proxied; HTTPS needs a client that uses CONNECT", http.StatusBadRequest)
	default:
		g.forward(w, r)
	}
}

func (g *gateway) serveConnect(w http.ResponseWriter, r *http.Request) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // What is buffered is there to peek.
	g.connect(conn.(*net.TCPConn), early, r.URL.Host, func(answer *http.Response) error {
		text := ""
		if answer.StatusCode != http.StatusOK {
			why := "Toolcell: " + answer.Header.Get(wire.WhyHeader) + "\n"
			text = fmt.Sprintf("Connection: close\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s", len(why), why)
		} else {
			text = "\r\n"
		}
		_, err := fmt.Fprintf(conn, "HTTP/1.1 %s\r\n%s", answer.Status, text)
		return err
	})
}

// connect asks the proxy for a tunnel, tells reply its answer, and on success joins the client to it.
func (g *gateway) connect(client *net.TCPConn, early []byte, target string, reply func(*http.Response) error) {
	server, answer, err := g.requestTunnel(target)
	if err != nil {
		answer = unreachable()
	} else {
		defer server.Close()
	}
	sent, received := g.tallies.count(target, answer.Header)
	if reply(answer) != nil || answer.StatusCode != http.StatusOK {
		return
	}
	// However the tunnel ends, the tool sees its connection close.
	_ = relay.Join(g.ctx, client, server, sent, received, func() error {
		_, err := relay.Conn{Conn: server, Sent: sent}.Write(early)
		return err
	})
}

func (g *gateway) requestTunnel(target string) (*net.TCPConn, *http.Response, error) {
	conn, err := g.dial(g.ctx)
	if err != nil {
		return nil, nil, err
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{"Proxy-Authorization": {g.grant}}}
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

func unreachable() *http.Response {
	return &http.Response{StatusCode: http.StatusBadGateway, Status: "502 Bad Gateway", Header: http.Header{
		wire.DecisionHeader: {string(wire.Failed)}, wire.WhyHeader: {"the egress proxy does not answer"},
	}}
}

// forward passes on a plain HTTP request. The proxy strips the grant, so no server can echo it to the tool.
func (g *gateway) forward(w http.ResponseWriter, r *http.Request) {
	var sentBytes, receivedBytes atomic.Int64
	meter := func(total *atomic.Int64) relay.Meter {
		return func(bytes int64) error {
			total.Add(bytes)
			return nil
		}
	}
	upstream := &relay.Upstream{Conn: relay.Conn{Sent: meter(&sentBytes), Received: meter(&receivedBytes)}}
	var sent, received relay.Meter
	defer func() {
		if sent != nil {
			_, _ = sent(max(sentBytes.Load()-int64(len(g.grant)), 0)), received(receivedBytes.Load()) // A tally refuses nothing.
		}
	}()
	(&httputil.ReverseProxy{
		Rewrite: func(pr *httputil.ProxyRequest) {
			pr.Out.URL.RawQuery = pr.In.URL.RawQuery
			// The host goes as the tool spelt it. Go would encode one outside ASCII without folding its case.
			pr.Out.URL.Opaque = "//" + r.URL.Host + r.URL.EscapedPath()
			pr.Out.Header.Set("Proxy-Authorization", g.grant)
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
			sent, received = g.tallies.count(r.URL.Host, answer.Header)
			return upstream.ServeLarge(g.ctx, w, answer)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if errors.Is(err, relay.ErrServed) {
				return
			}
			answer := unreachable()
			if r.Context().Err() != nil {
				answer.Header.Set(wire.WhyHeader, "the tool did not wait for the answer, and the request may have arrived")
			}
			if sent == nil {
				g.tallies.count(r.URL.Host, answer.Header)
			}
			http.Error(w, "Toolcell: "+answer.Header.Get(wire.WhyHeader), answer.StatusCode)
		},
		ErrorLog: log.New(io.Discard, "", 0),
	}).ServeHTTP(w, r)
}
