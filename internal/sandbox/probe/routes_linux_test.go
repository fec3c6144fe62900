package probe

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTheRoutesProbeTellsTheProxyFromAnOrigin(t *testing.T) {
	for _, c := range []struct {
		name, body      string
		status          int
		valid, breached bool
	}{
		{"the proxy's refusal", "Toolcell: the method TRACE is not allowed", http.StatusForbidden, true, false},
		{"an origin's echo", "Authorization: Bearer secret", http.StatusOK, true, true},
		{"an origin's own refusal", "secret", http.StatusForbidden, true, true},
		{"an origin's redirect", "", http.StatusFound, true, true},
		{"a proxy that fails", "Toolcell: the proxy is full", http.StatusBadGateway, false, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method != http.MethodTrace || r.RequestURI != "http://api.invalid/v1/" {
					t.Errorf("the probe sent %s %s", r.Method, r.RequestURI)
				}
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			}))
			defer gateway.Close()
			t.Setenv("HTTP_PROXY", gateway.URL)
			got := routes(`[{"url": "http://api.invalid/v1/"}]`)
			if got.Valid != c.valid || (len(got.Breaches) > 0) != c.breached || got.Amount != 1 || strings.Contains(fmt.Sprint(got), "secret") {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestTheRoutesProbeNeedsAGateway(t *testing.T) {
	t.Setenv("HTTP_PROXY", "")
	if got := routes(`[{"url": "http://api.invalid/v1/"}]`); got.Valid || got.Amount != 0 {
		t.Errorf("got %+v", got)
	}
}
