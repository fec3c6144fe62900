package verify

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	gatewayTimeout = 10 * time.Second
	initializeMCP  = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},` +
		`"clientInfo":{"name":"kubectl-toolcell-verify","version":"1"}}}`
)

// Gateway checks what a gateway refuses. It holds no credential, and so cannot send one.
type Gateway struct {
	url  *url.URL
	http *http.Client
}

// NewGateway takes the gateway's URL, and the CAs to trust, or nil for the system's.
func NewGateway(address string, roots *x509.CertPool) (*Gateway, error) {
	parsed, err := url.Parse(address)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" {
		return nil, errors.New("--gateway must be a URL such as https://toolcell.example.com, with no login or query")
	}
	return &Gateway{url: parsed, http: &http.Client{
		Timeout:   gatewayTimeout,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
		// Another server's answer would say nothing about this one.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// gatewayRequest changes nothing, even on a gateway that serves it.
type gatewayRequest struct {
	method, path, body string
	header             map[string]string
}

func mcpRequest(header map[string]string) gatewayRequest {
	return gatewayRequest{method: http.MethodPost, path: "/mcp", body: initializeMCP, header: header}
}

func getRequest(path string, header map[string]string) gatewayRequest {
	return gatewayRequest{method: http.MethodGet, path: path, header: header}
}

// Verify makes every check. The made-up token names the given namespace.
func (g *Gateway) Verify(ctx context.Context, namespace string) Suite {
	token := madeUpToken(namespace)
	noToken := g.check(ctx, "no-token", http.StatusUnauthorized, "a request with no token", mcpRequest(nil), getRequest("/v2/sandboxes", nil))
	wrongToken := g.check(ctx, "wrong-token", http.StatusUnauthorized, "a made-up token",
		mcpRequest(map[string]string{"Authorization": "Bearer " + token}), getRequest("/v2/sandboxes", map[string]string{"X-API-Key": token}))
	wrongAccess := g.check(ctx, "wrong-access-token", http.StatusUnauthorized, "a made-up access token",
		getRequest("/health", map[string]string{"E2b-Sandbox-Id": "verify", "X-Access-Token": rand.Text()}))
	origin := g.check(ctx, "foreign-origin", http.StatusForbidden, "a foreign Origin", mcpRequest(map[string]string{"Origin": "https://" + invalidHost}))
	if origin.Verdict == Passed && noToken.Verdict == Unchecked {
		origin.Verdict, origin.Detail = Unchecked, "a 403 shows nothing unless the same request without an Origin gets 401"
	}
	return Suite{Name: "(gateway)", Checks: []Check{noToken, wrongToken, wrongAccess, origin}}
}

// check passes if every request is refused with the wanted status.
func (g *Gateway) check(ctx context.Context, name string, want int, what string, requests ...gatewayRequest) Check {
	began, check := time.Now(), Check{Name: name, Verdict: Passed, Detail: fmt.Sprintf("%s gets %d", what, want)}
	for _, request := range requests {
		got, err := g.send(ctx, request)
		switch {
		case got == want || check.Verdict == Failed:
		case err != nil:
			check.Verdict, check.Detail = Unchecked, err.Error()
		// The gateway looks at the Origin before the token, so a 401 in place of a 403 shows that the Origin was let through.
		case got < http.StatusMultipleChoices || got == http.StatusUnauthorized:
			check.Verdict, check.Detail = Failed, fmt.Sprintf("%s gets %d at %s, and should get %d", what, got, request.path, want)
		default:
			check.Verdict, check.Detail = Unchecked, fmt.Sprintf("%s gets %d at %s, and should get %d; check that the URL is the gateway's", what, got, request.path, want)
		}
	}
	check.Took = time.Since(began)
	return check
}

func (g *Gateway) send(ctx context.Context, r gatewayRequest) (status int, _ error) {
	request, err := http.NewRequestWithContext(ctx, r.method, g.url.JoinPath(r.path).String(), strings.NewReader(r.body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for name, value := range r.header {
		request.Header.Set(name, value)
	}
	response, err := g.http.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return response.StatusCode, nil
}

// madeUpToken has the form of a ServiceAccount's, so that only its signature gives it away, and only to the API server.
func madeUpToken(namespace string) string {
	const account = "toolcell-verify"
	claims := fmt.Sprintf(`{"sub":%q,"exp":%d,"kubernetes.io":{"namespace":%q,"serviceaccount":{"name":%q}}}`,
		"system:serviceaccount:"+namespace+":"+account, time.Now().Add(time.Hour).Unix(), namespace, account)
	encode := func(part string) string { return base64.RawURLEncoding.EncodeToString([]byte(part)) }
	return encode(`{"alg":"RS256"}`) + "." + encode(claims) + "." + encode(rand.Text())
}
