package cli

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"
)

// ownToken is the kubeconfig's identity, which serve must keep to itself.
const ownToken = "the-administrators-token"

// refusingCluster returns the URL and the CA file of an API server that knows no token. It has TLS, without which
// client-go would leave the kubeconfig's token out anyway.
func refusingCluster(t *testing.T) (url, ca string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), ownToken) {
			t.Errorf("%s was sent with the kubeconfig's token", r.URL)
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(server.Close)
	return server.URL, writeTemporary(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func writeTemporary(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

// startServe returns the URL that serve prints, and a function that interrupts it.
func startServe(t *testing.T, flags ...string) (url string, interrupt func() ending) {
	t.Helper()
	cluster, ca := refusingCluster(t)
	ctx, cancel := context.WithCancel(t.Context())
	stdout, out := io.Pipe()
	ended := make(chan ending, 1)
	go func() {
		defer out.Close()
		ended <- plugin(ctx, t, cluster, Environment{Out: out}, append([]string{"serve", "--listen=127.0.0.1:0", "--token", ownToken, "--certificate-authority", ca}, flags...)...)
	}()
	interrupt = func() ending { cancel(); return <-ended }
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	url, found := strings.CutPrefix(strings.TrimSpace(line), "export E2B_API_URL=")
	if !found {
		t.Fatalf("serve printed %q, and ended as %#v", line, interrupt())
	}
	return url, interrupt
}

func statusAt(t *testing.T, client *http.Client, url string, header http.Header) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/v2/sandboxes", nil)
	must(t, err)
	request.Header = header
	response, err := client.Do(request)
	must(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestServeAnswersAtThePrintedURLAndLendsNoIdentity(t *testing.T) {
	url, interrupt := startServe(t, "--allow-origin=https://app.test")
	for _, c := range []struct {
		header http.Header
		want   int
	}{
		{http.Header{}, http.StatusUnauthorized},
		{http.Header{"X-Api-Key": {"made.up.token"}}, http.StatusUnauthorized},
		{http.Header{"Origin": {"https://app.test"}}, http.StatusUnauthorized},
		{http.Header{"Origin": {"https://other.test"}}, http.StatusForbidden},
	} {
		if got := statusAt(t, http.DefaultClient, url, c.header); got != c.want {
			t.Errorf("with %v, got %d, want %d", c.header, got, c.want)
		}
	}
	if end := interrupt(); end.code != 0 || !strings.Contains(end.stderr, url+"/mcp") || strings.Contains(end.stderr, "warning") {
		t.Errorf("it ended as %#v", end)
	}
}

func TestServeSpeaksTLS(t *testing.T) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	url, interrupt := startServe(t, "--tls-cert", writeTemporary(t, certificate), "--tls-key", writeTemporary(t, key))
	defer interrupt()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	if got := statusAt(t, client, url, http.Header{}); got != http.StatusUnauthorized || !strings.HasPrefix(url, "https://") {
		t.Errorf("%s answered %d", url, got)
	}
}

func TestServeSaysWhatToChange(t *testing.T) {
	cluster, ca := refusingCluster(t)
	for flag, remedy := range map[string]string{
		"--listen=":     "--listen must be HOST:PORT",
		"--listen=8080": "--listen must be HOST:PORT",
		"--listen=" + strings.TrimPrefix(cluster, "https://"): "choose another address with --listen",
		"--key-file=" + ca: "must have 32",
		"--tls-cert=" + ca: "give both",
	} {
		plugin(t.Context(), t, cluster, Environment{}, "serve", "--token", ownToken, "--certificate-authority", ca, "--listen=127.0.0.1:0", flag).failsWith(t, remedy)
	}
}

func TestServeRefusesAClusterThatSignsInForItsCallers(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview","status":{"userInfo":{"username":"admin"}}}`)
	}))
	defer proxy.Close()
	plugin(t.Context(), t, proxy.URL, Environment{}, "serve", "--listen=127.0.0.1:0").failsWith(t, "kubectl proxy")
}

func TestServeListensOnLoopbackByDefault(t *testing.T) {
	if got := (&app{}).serveCommand().Flag("listen").DefValue; got != "127.0.0.1:8080" {
		t.Errorf("it listens on %s", got)
	}
}

func TestServeWarnsOfKeysThatWouldCrossTheNetworkUnencrypted(t *testing.T) {
	for _, c := range []struct {
		ip, url       string
		hasTLS, warns bool
	}{
		{ip: "::1", url: "http://[::1]:80"},
		{ip: "::", url: "http://localhost:80", warns: true},
		{ip: "192.0.2.1", url: "http://192.0.2.1:80", warns: true},
		{ip: "192.0.2.1", url: "https://192.0.2.1:80", hasTLS: true},
	} {
		var stdout, stderr strings.Builder
		(&app{out: &output{to: &stdout}, errOut: &output{to: &stderr}}).announce(&net.TCPAddr{IP: net.ParseIP(c.ip), Port: 80}, c.hasTLS)
		want := "export E2B_API_URL=" + c.url + "\nexport E2B_SANDBOX_URL=" + c.url + "\nexport E2B_API_KEY="
		if !strings.HasPrefix(stdout.String(), want) || strings.Contains(stderr.String(), "warning") != c.warns {
			t.Errorf("for %+v, got %q and %q", c, &stdout, &stderr)
		}
	}
}
