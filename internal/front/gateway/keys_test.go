package gateway

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/internal/front/identity"
)

func TestEveryRequestNeedsAGoodKey(t *testing.T) {
	f := startGateway(t)
	for _, request := range []string{
		"POST /mcp", "GET /mcp", "POST /v2/sandboxes", "GET /sandboxes/a", "DELETE /sandboxes/a", "POST /sandboxes/a/pause", "GET /", "GET /metrics",
		"GET //mcp", "GET /health", "GET /files?path=a", "POST /files", "POST /execute", "POST /contexts", "POST /process.Process/Start",
		"POST /filesystem.Filesystem/Stat", "POST /process.Process/../../v2/sandboxes",
	} {
		for _, headers := range [][]string{
			nil, {"X-API-Key", "wrong"}, {"X-API-Key", identity.Key("wrong")}, {"Authorization", "Bearer wrong"}, {"Authorization", "Basic " + agentToken},
			{"E2b-Sandbox-Id", "a", "X-Access-Token", agentToken, "Content-Type", "application/connect+json"},
		} {
			if got := f.send(request, strings.NewReader("{}"), headers...); got.status != http.StatusUnauthorized || got.header.Get("WWW-Authenticate") == "" {
				t.Errorf("%s with %q: got %d %s", request, headers, got.status, got.body)
			}
		}
	}
	if i := slices.IndexFunc(f.asked, func(asked string) bool { return !strings.HasPrefix(asked, "wrong ") }); i >= 0 {
		t.Errorf("the API server was asked: %s", f.asked[i])
	}
}

func TestOnlyTheCallersTokenIsUsedAndOnlyInItsNamespace(t *testing.T) {
	f := startGateway(t)
	f.list(agentToken, "Impersonate-User", "root").expect(t, http.StatusOK, "[]")
	f.list(identity.Key(agentToken)).expect(t, http.StatusOK, "[]")
	f.send("GET /sandboxes", nil, "Authorization", "bearer "+identity.Key(otherToken)).expect(t, http.StatusOK, "[]")
	f.list(personToken).expect(t, http.StatusForbidden, "must be a ServiceAccount's")

	const review, namespaces = " /apis/authentication.k8s.io/v1/selfsubjectreviews", " /apis/toolcell.dev/v1alpha1/namespaces/"
	want := []string{agentToken + review, agentToken + namespaces + "team/toolsessions", otherToken + review, otherToken + namespaces + "others/toolsessions", personToken + review}
	if slices.Sort(f.asked); !slices.Equal(slices.Compact(f.asked), want) {
		t.Errorf("the API server was asked\n%q, want\n%q", f.asked, want)
	}
}

func TestATokenThatExpiresIsRefusedAtOnce(t *testing.T) {
	f := startGateway(t)
	f.list(agentToken).expect(t, http.StatusOK, "[]")
	f.with(func() { delete(f.users, agentToken) })
	if expired, wrong := f.list(agentToken), f.list("wrong"); expired.status != http.StatusUnauthorized || expired.body != wrong.body {
		t.Errorf("an expired token gets %v, and a wrong one %v", expired, wrong)
	}
}

func TestGuessingIsSlowedWithoutShuttingOutAKnownToken(t *testing.T) {
	f := startGateway(t)
	f.list(agentToken).expect(t, http.StatusOK, "[]")
	for guesses := 0; f.list("wrong").status != http.StatusTooManyRequests; guesses++ {
		if guesses > 10_000 {
			t.Fatal("every guess reaches the API server")
		}
	}
	f.list(agentToken).expect(t, http.StatusOK, "[]")
}

func TestNeitherTheLogNorTheMetricsHoldAKey(t *testing.T) {
	f := startGateway(t)
	f.list(agentToken)
	f.send("GET /"+agentToken+"?key="+agentToken, nil, "Authorization", "Bearer "+identity.Key(agentToken))
	f.send("GET /files?signature="+agentToken, nil, "X-Access-Token", agentToken, "E2b-Sandbox-Id", agentToken)
	families, err := f.metrics.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var recorded string
	f.with(func() { recorded = f.log.String() })
	for _, family := range families {
		recorded += family.String()
	}
	for _, wanted := range []string{`operation="GET /v2/sandboxes" code=200 caller=system:serviceaccount:team:agent`, "code=401", "toolcell_gateway_requests_total"} {
		if !strings.Contains(recorded, wanted) {
			t.Errorf("%q is not in %s", wanted, recorded)
		}
	}
	if strings.Contains(recorded, agentToken) || strings.Contains(recorded, identity.Key(agentToken)) {
		t.Errorf("a key is in %s", recorded)
	}
}

func TestOnlyAllowedOriginsAreServed(t *testing.T) {
	f := startGateway(t, "--allow-origin=https://App.example.com/")
	for _, origin := range []string{"https://app.example.com.evil.invalid", "http://app.example.com", "null", "", f.url} {
		f.list(agentToken, "Origin", origin).expect(t, http.StatusForbidden, "--allow-origin")
	}
	if len(f.asked) > 0 {
		t.Errorf("the API server was asked %q", f.asked)
	}
	const allowed = "https://app.example.com"
	f.list("", "Origin", allowed).expect(t, http.StatusUnauthorized, "key")
	f.list(agentToken, "Origin", allowed).expect(t, http.StatusOK, "[]")
	if got := f.send("OPTIONS /mcp", nil, "Origin", allowed); got.status != http.StatusNoContent || got.header.Get("Access-Control-Allow-Origin") != allowed {
		t.Errorf("a browser's first question got %v", got)
	}
}

func TestAClusterThatAcceptsAnyTokenIsRefused(t *testing.T) {
	f := startGateway(t)
	if err := CheckCluster(t.Context(), f.cluster); err != nil {
		t.Errorf("a cluster that judges tokens: %v", err)
	}
	signingIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer "+operatorToken)
		f.ServeHTTP(w, r)
	}))
	defer signingIn.Close()
	if err := CheckCluster(t.Context(), &rest.Config{Host: signingIn.URL}); err == nil || !strings.Contains(err.Error(), "kubectl proxy") {
		t.Errorf("a proxy that signs in for its user: %v", err)
	}
}
