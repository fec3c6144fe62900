package cli

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// serveTokens is an API server that grants up to a day. Its token for team/agent is the granted duration.
func serveTokens(t *testing.T) string {
	api := http.NewServeMux()
	api.HandleFunc("POST /api/v1/namespaces/team/serviceaccounts/agent/token", func(w http.ResponseWriter, r *http.Request) {
		var request authenticationv1.TokenRequest
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || request.Kind != "TokenRequest" || len(request.Spec.Audiences) > 0 {
			t.Errorf("got %+v and %v, want a request for the API server's own audience", request, err)
		}
		if *request.Spec.ExpirationSeconds > 86400 {
			*request.Spec.ExpirationSeconds = 86400
			w.Header().Set("Warning", `299 - "requested expiration shortened"`)
		}
		request.Status.Token = (time.Duration(*request.Spec.ExpirationSeconds) * time.Second).String()
		request.Status.ExpirationTimestamp = metav1.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(request)
	})
	api.HandleFunc("/api/v1/namespaces/team/serviceaccounts/admin/token", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	return server.URL
}

func TestKeyPrintsOnlyTheKey(t *testing.T) {
	url := serveTokens(t)
	for flags, want := range map[string]ending{
		"":               {stdout: "e2b_3168306d3073\n"}, // 1h0m0s
		"--duration=10m": {stdout: "e2b_31306d3073\n"},   // 10m0s
		"--duration=48h": {
			stdout: "e2b_323468306d3073\n", // 24h0m0s
			stderr: "toolcell: the API server shortened the duration to 24h0m0s, so the key expires at 2030-01-02T03:04:05Z\n",
		},
	} {
		if got := plugin(t.Context(), t, url, Environment{}, strings.Fields("key agent -n team "+flags)...); got != want {
			t.Errorf("with %q, got %#v, want %#v", flags, got, want)
		}
	}
}

func TestKeySaysWhatToChange(t *testing.T) {
	url := serveTokens(t)
	for args, remedy := range map[string]string{
		"absent":                 `namespace team has no ServiceAccount "absent"`,
		"admin":                  "the right to create serviceaccounts/token",
		"agent --duration=9m59s": "--duration must be 10m or more",
		"":                       "accepts 1 arg",
	} {
		got := plugin(t.Context(), t, url, Environment{}, strings.Fields("key -n team "+args)...)
		if got.failsWith(t, remedy); got.stdout != "" {
			t.Errorf("with %q, it printed %q", args, got.stdout)
		}
	}
}
