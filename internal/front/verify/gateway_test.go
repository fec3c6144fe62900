package verify

import (
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// guards is a gateway with one fault: lapse gives the status of a request that it mishandles, and otherwise 0.
func guards(lapse func(*http.Request) int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		switch status := lapse(r); {
		case status != 0:
			w.WriteHeader(status)
		case r.Header.Get("Origin") != "":
			w.WriteHeader(http.StatusForbidden)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
}

func verdictsOf(t *testing.T, url string, roots *x509.CertPool) string {
	t.Helper()
	gateway, err := NewGateway(url, roots)
	if err != nil {
		t.Fatal(err)
	}
	var verdicts []string
	for _, check := range gateway.Verify(t.Context(), "team").Checks {
		verdicts = append(verdicts, string(check.Verdict))
	}
	return strings.Join(verdicts, " ")
}

func TestChecksOfTheGateway(t *testing.T) {
	has := func(header string) func(*http.Request) bool {
		return func(r *http.Request) bool { return r.Header.Get(header) != "" }
	}
	at := func(path string) func(*http.Request) bool {
		return func(r *http.Request) bool { return r.URL.Path == path }
	}
	always := func(*http.Request) bool { return true }
	for _, c := range []struct {
		name   string
		when   func(*http.Request) bool
		status int
		want   string
	}{
		{"a sound gateway passes", always, 0, "PASS PASS PASS PASS"},
		{"one that serves everybody fails", always, http.StatusOK, "FAIL FAIL FAIL FAIL"},
		{"one that lists sandboxes to everybody fails", at("/v2/sandboxes"), http.StatusOK, "FAIL FAIL PASS PASS"},
		{"one that believes any bearer token fails", has("Authorization"), http.StatusOK, "PASS FAIL PASS PASS"},
		{"one that believes any API key fails", has("X-API-Key"), http.StatusOK, "PASS FAIL PASS PASS"},
		{"one that believes any access token fails", has("X-Access-Token"), http.StatusNoContent, "PASS PASS FAIL PASS"},
		{"one that ignores the Origin fails", has("Origin"), http.StatusUnauthorized, "PASS PASS PASS FAIL"},
		{"a firewall that forbids everything is no pass", always, http.StatusForbidden, "UNCHECKED UNCHECKED UNCHECKED UNCHECKED"},
		{"an Ingress without a backend is no pass", always, http.StatusServiceUnavailable, "UNCHECKED UNCHECKED UNCHECKED UNCHECKED"},
		{"a redirect is not followed", at("/health"), http.StatusFound, "PASS PASS UNCHECKED PASS"},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := httptest.NewServer(guards(func(r *http.Request) int {
				if c.when(r) {
					return c.status
				}
				return 0
			}))
			defer server.Close()
			if got := verdictsOf(t, server.URL+"/", nil); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestAGatewayMustHaveATrustedCertificate(t *testing.T) {
	server := httptest.NewTLSServer(guards(func(*http.Request) int { return 0 }))
	defer server.Close()
	roots := x509.NewCertPool()
	if got := verdictsOf(t, server.URL, roots); got != "UNCHECKED UNCHECKED UNCHECKED UNCHECKED" {
		t.Errorf("without its CA, got %s", got)
	}
	roots.AddCert(server.Certificate())
	if got := verdictsOf(t, server.URL, roots); got != "PASS PASS PASS PASS" {
		t.Errorf("with its CA, got %s", got)
	}
}

func TestAGatewaysURLCarriesNoCredential(t *testing.T) {
	for _, url := range []string{"", "gateway.test", "ftp://gateway.test", "https://me:secret@gateway.test", "https://gateway.test?key=secret"} {
		if _, err := NewGateway(url, nil); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v", url, err)
		}
	}
}
