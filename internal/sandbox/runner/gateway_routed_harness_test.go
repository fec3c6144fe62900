package runner

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/proxy"
)

// journal is a log that many write.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(p)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}

// routedRig is a tool's HTTP client, the gateway, the real proxy and an origin for a.test, all on loopback.
type routedRig struct {
	t       *testing.T
	gateway *gateway
	finish  func() []wire.Tally
	client  *http.Client
	tls     *tls.Config
	// originCA signs the origin's certificate. arrived has a line for each request that reached it, and audit is the proxy's log.
	originCA       string
	arrived, audit journal
}

// newRoutedRig's origin answers with serve, or else with the Authorization that it got.
func newRoutedRig(t *testing.T, overTLS bool, limits proxy.Limits, serve http.HandlerFunc) *routedRig {
	r := &routedRig{t: t}
	listener, ca := tlsOrigin(t, time.Hour)
	if r.originCA = string(ca); !overTLS {
		listener.Close()
		listener = listenOnLoopback(t)
	}
	origin := &http.Server{ErrorLog: log.New(io.Discard, "", 0), Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprintln(&r.arrived, req.RemoteAddr, req.Method, req.Host, req.RequestURI, req.Header)
		if serve != nil {
			serve(w, req)
		} else {
			fmt.Fprint(w, req.Header["Authorization"])
		}
	})}
	go func() { _ = origin.Serve(listener) }()
	t.Cleanup(func() { origin.Close() })
	r.gateway, r.finish = throughProxy(t, listener, func(c *proxy.Config) {
		c.RouteKeys = func() grant.RouteKeys { return grant.RouteKeys{grant.RouteKeyOf(testKey)} }
		c.Limits, c.Log = cmp.Or(limits, c.Limits), slog.New(slog.NewTextHandler(&r.audit, nil))
	})
	authority, err := grant.RouteKeyOf(testKey).Authority()
	check(t, err)
	file := t.TempDir() + "/roots.pem"
	r.gateway.trust, err = writeRouteTrust(file, authority.Certificate, nil)
	check(t, err)
	r.gateway.completeEnvironment(nil)
	r.tls = &tls.Config{RootCAs: x509.NewCertPool()}
	r.tls.RootCAs.AppendCertsFromPEM([]byte(authority.Certificate))
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: r.gateway.address}), TLSClientConfig: r.tls}
	t.Cleanup(transport.CloseIdleConnections)
	r.client = &http.Client{Transport: transport, Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return r
}

// route has the credential "Bearer NAME-token".
func (r *routedRig) route(name, address string, methods ...string) grant.Route {
	return r.sealed(grant.Route{
		Name: name, URL: address, Methods: methods, Header: "Authorization", CABundle: r.originCA, PrivateCIDRs: documentationRange,
	}, "Bearer "+name+"-token")
}

var documentationRange = []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}

func (r *routedRig) sealed(route grant.Route, credential string) grant.Route {
	var err error
	route.Credential, err = grant.RouteKeyOf(testKey).Seal("uid", route, credential)
	check(r.t, err)
	return route
}

func (r *routedRig) grant(hosts []string, routes ...grant.Route) {
	id := grant.RouteKeyOf(testKey).ID
	token, err := grant.Sign(grant.Grant{
		UID: "uid", Hosts: hosts, PrivateCIDRs: documentationRange, Routes: routes, SealedTo: id, Authority: id, Expires: time.Now().Add(time.Hour),
	}, testKey)
	check(r.t, err)
	r.gateway.setGrant(token)
}

// do returns the status and the body, or the error. headers are names and values in turn.
func (r *routedRig) do(line string, body io.Reader, headers ...string) string {
	method, address, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(r.t.Context(), method, address, body)
	check(r.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header[headers[i]] = []string{headers[i+1]}
	}
	request.Host = request.Header.Get("Host")
	response, err := r.client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

func (r *routedRig) expect(want, line string, headers ...string) {
	r.t.Helper()
	if got := r.do(line, nil, headers...); !strings.Contains(got, want) {
		r.t.Errorf("%s %q: got %.300q, want %q", line, headers, got, want)
	}
}

// connect opens a tunnel through the gateway.
func (r *routedRig) connect(target string) *net.TCPConn {
	conn := send(r.t, r.gateway.address, "CONNECT "+target+" HTTP/1.1\r\nHost: x\r\n\r\n")
	answer := make([]byte, len("HTTP/1.1 200 Connection established\r\n\r\n"))
	if _, err := io.ReadFull(conn, answer); err != nil || !strings.Contains(string(answer), " 200 ") {
		r.t.Fatalf("got %q, %v", answer, err)
	}
	return conn
}

// tallied ends the call, and returns a line for each tally.
func (r *routedRig) tallied() (lines string) {
	r.client.CloseIdleConnections()
	for _, t := range r.finish() {
		lines += fmt.Sprintf("%s %s %s %d cut %d: %s\n", t.Route, t.Method, t.Decision, t.Requests, t.Cut, t.Why)
	}
	return lines
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}
