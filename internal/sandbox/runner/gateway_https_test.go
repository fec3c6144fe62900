package runner

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tlsOrigin listens with a self-signed certificate for a.test, and returns that as PEM.
func tlsOrigin(t *testing.T, life time.Duration) (net.Listener, []byte) {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "test"}, DNSNames: []string{"a.test"}, NotAfter: time.Now().Add(life),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
	return tls.NewListener(listenOnLoopback(t), config), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// trusting opens a gateway to the origin, for a tool that names ca in its environment.
func trusting(t *testing.T, origin net.Listener, ca []byte) (*gateway, func() []wire.Tally) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("ca.pem", ca, 0o644))
	g, finish := throughProxy(t, origin)
	g.completeEnvironment([]string{"NODE_EXTRA_CA_CERTS=ca.pem"})
	return g, finish
}

func TestAnHTTPSURLReachesTheOriginWithoutTheGrant(t *testing.T) {
	origin, ca := tlsOrigin(t, time.Hour)
	g, finish := trusting(t, echoRequests(origin), ca)
	for _, target := range awkwardTargets {
		if got, want := ask(t, g, "GET https://A.Test."+target), "200 GET "+target+" HTTP/1.1 map[Connection:[close] Host:[a.test]]"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	body := strings.Repeat("x", 1<<20)
	conn := send(t, g.address, fmt.Sprintf("PUT https://a.test:8443/ HTTP/1.1\r\nHost: b.test\r\nContent-Length: %d\r\n\r\n%s", len(body), body))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	check(t, err)
	defer response.Body.Close()
	if got, err := io.ReadAll(response.Body); err != nil || !strings.HasSuffix(string(got), "Host:[a.test:8443]]"+body) {
		t.Errorf("got %.100q, %v", got, err)
	}

	tallies := finish()
	if len(tallies) != 2 {
		t.Fatalf("got %+v", tallies)
	}
	if got := tallies[0]; got.Host != "a.test" || got.Port != 443 || got.Decision != wire.Allowed || int(got.Requests) != len(awkwardTargets) {
		t.Errorf("got %+v", got)
	}
	if got := tallies[1]; got.Port != 8443 || got.Decision != wire.Allowed || got.BytesSent < 1<<20 || got.BytesReceived < 1<<20 {
		t.Errorf("got %+v", got)
	}
}

func TestAnHTTPSURLThatFailsSaysWhy(t *testing.T) {
	good, goodCA := tlsOrigin(t, time.Hour)
	expired, expiredCA := tlsOrigin(t, -time.Hour)
	silent, silentCA := tlsOrigin(t, time.Hour)
	plain := listenOnLoopback(t)
	echoRequests(good)
	echoRequests(expired)
	for listener, text := range map[net.Listener]string{silent: "not HTTP\r\n\r\n", plain: "not TLS\r\n\r\n"} {
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				fmt.Fprint(conn, text)
				_, _ = io.Copy(io.Discard, conn)
				conn.Close()
			}
		}()
	}
	for name, c := range map[string]struct {
		origin   net.Listener
		ca       []byte
		host     string
		decision wire.Decision
		why      string
	}{
		"an unknown authority": {good, expiredCA, "a.test", wire.Failed, "a.test:443 is signed by an unknown authority; name its CA's file"},
		"another host's name":  {good, goodCA, "b.test", wire.Failed, "valid for a.test, not b.test"},
		"an expired one":       {expired, expiredCA, "a.test", wire.Failed, "has expired"},
		"no TLS":               {plain, goodCA, "a.test", wire.Failed, "TLS with a.test:443 failed"},
		"no HTTP":              {silent, silentCA, "a.test", wire.Failed, "a.test:443 gave no HTTP response"},
		"an unlisted host":     {good, goodCA, "c.test", wire.Denied, "c.test:443 is not in network.allow"},
		"a malformed host":     {good, goodCA, "a..test", wire.Denied, `"a..test:443" is not a host name`},
	} {
		t.Run(name, func(t *testing.T) {
			g, finish := trusting(t, c.origin, c.ca)
			status := map[wire.Decision]string{wire.Failed: "502", wire.Denied: "403"}[c.decision]
			if got := ask(t, g, "GET https://"+c.host+"/"); !strings.HasPrefix(got, status+" Toolcell: ") || !strings.Contains(got, c.why) {
				t.Errorf("got %q", got)
			}
			if got := finish(); len(got) != 1 || !strings.Contains(got[0].Why, c.why) ||
				got[0] != (wire.Tally{Host: c.host, Port: 443, Decision: c.decision, Requests: 1, Why: got[0].Why}) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestTheGatewayTrustsWhatTheToolWould(t *testing.T) {
	origin, ca := tlsOrigin(t, time.Hour)
	_, otherCA := tlsOrigin(t, time.Hour)
	echoRequests(origin)
	dir := t.TempDir()
	t.Chdir(dir)
	check(t, os.WriteFile("ca.pem", ca, 0o644))
	check(t, os.WriteFile("other.pem", bytes.TrimSpace(otherCA), 0o644))
	check(t, os.WriteFile("large.pem", append(ca, make([]byte, maxRootsBytes)...), 0o644))
	check(t, os.WriteFile("text", []byte("text"), 0o644))
	check(t, unix.Mkfifo("fifo", 0o644))
	for _, c := range []struct{ env, bundles, want string }{
		{"SSL_CERT_FILE=ca.pem", "", "200 "},
		{"NODE_EXTRA_CA_CERTS=" + dir + "/ca.pem", "other.pem", "200 "},
		{"REQUESTS_CA_BUNDLE=ca.pem", "", "200 "},
		{"CURL_CA_BUNDLE=ca.pem", "", "200 "},
		{"CURL_CA_BUNDLE=other.pem REQUESTS_CA_BUNDLE=fifo SSL_CERT_FILE=ca.pem", "", "200 "},
		{"SSL_CERT_FILE=other.pem", "missing ca.pem", "200 "},
		{"OTHER=ca.pem SSL_CERT_FILE=", "other.pem", "unknown authority; name its"},
		{"SSL_CERT_FILE=missing", "", "SSL_CERT_FILE names was not used: no such file"},
		{"SSL_CERT_FILE=fifo", "", "not a regular file"},
		{"SSL_CERT_FILE=.", "", "not a regular file"},
		{"SSL_CERT_FILE=large.pem", "", "larger than 2 MiB"},
		{"SSL_CERT_FILE=text", "", "no PEM certificate"},
	} {
		g, _ := throughProxy(t, origin)
		g.roots.bundles = strings.Fields(c.bundles)
		g.completeEnvironment(strings.Fields(c.env))
		if got := ask(t, g, "GET https://a.test/"); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAnAuthorityThatTheToolWritesLaterIsTrusted(t *testing.T) {
	origin, ca := tlsOrigin(t, time.Hour)
	g, _ := trusting(t, echoRequests(origin), nil)
	for _, step := range []struct {
		file []byte
		want string
	}{{nil, "502 "}, {ca, "200 "}, {nil, "502 "}} {
		check(t, os.WriteFile("ca.pem", step.file, 0o644))
		if got := ask(t, g, "GET https://a.test/"); !strings.HasPrefix(got, step.want) {
			t.Errorf("got %q, want %s", got, step.want)
		}
	}
}

func TestMozillasRootsStandInOnlyForAnImageWithoutAny(t *testing.T) {
	_, ca := tlsOrigin(t, time.Hour)
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("bundle.pem", ca, 0o644))
	mozilla, image := x509.NewCertPool(), x509.NewCertPool()
	addMozillaRoots(mozilla)
	image.AppendCertsFromPEM(ca)
	if mozilla.Equal(x509.NewCertPool()) {
		t.Fatal("the runner carries no roots")
	}
	for name, want := range map[string]*x509.CertPool{"missing.pem": mozilla, "bundle.pem": image} {
		if got, _ := (&toolRoots{bundles: []string{name}}).pool(); !got.Equal(want) {
			t.Errorf("%s gave the wrong roots", name)
		}
	}
}
