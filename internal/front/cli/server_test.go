package cli

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

type status = v1alpha1.ToolExecutionStatus

// server is an API server whose one execution goes through the given states, and ends Cancelled if it is patched.
type server struct {
	url       string
	created   chan v1alpha1.ToolExecution
	cancelled chan struct{}
}

func serve(t *testing.T, states ...status) *server {
	return serveUntil(t, status{Phase: v1alpha1.PhaseFailed, Reason: v1alpha1.ReasonCancelled, Stdout: "first\nlast\n"}, states...)
}

// serveUntil is serve, with another state after the patch.
func serveUntil(t *testing.T, afterPatch status, states ...status) *server {
	s := &server{created: make(chan v1alpha1.ToolExecution, 1), cancelled: make(chan struct{})}
	cancel := sync.OnceFunc(func() { close(s.cancelled) })
	send := func(w http.ResponseWriter, state status, event bool) {
		var object any = map[string]any{
			"apiVersion": v1alpha1.GroupVersion.String(), "kind": "ToolExecution", "metadata": map[string]string{"name": "call"}, "status": state,
		}
		if event {
			object = map[string]any{"type": "MODIFIED", "object": object}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(object)
		w.(http.Flusher).Flush()
	}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPost:
			var e v1alpha1.ToolExecution
			if err := json.NewDecoder(r.Body).Decode(&e); err != nil {
				t.Error(err)
			}
			s.created <- e
		case r.Method == http.MethodPatch:
			cancel()
		case r.URL.Query().Has("watch"):
			for _, state := range states {
				send(w, state, true)
			}
			select {
			case <-s.cancelled:
				send(w, afterPatch, true)
			case <-r.Context().Done():
			}
			return
		}
		send(w, states[0], false)
	}))
	t.Cleanup(api.Close)
	s.url = api.URL
	return s
}

func (s *server) wasCancelled() bool {
	select {
	case <-s.cancelled:
		return true
	default:
		return false
	}
}

type ending struct {
	code           int
	stdout, stderr string
}

// plugin runs the plugin against a server, with an empty kubeconfig in place of the user's.
func plugin(ctx context.Context, t *testing.T, url string, env Environment, args ...string) ending {
	t.Helper()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(kubeconfig, nil, 0o600))
	var stdout, stderr strings.Builder
	if env.Err = &stderr; env.Out == nil {
		env.Out = &stdout
	}
	code := Main(ctx, append([]string{"--kubeconfig", kubeconfig, "--server", url}, args...), env)
	return ending{code, stdout.String(), stderr.String()}
}

func (e ending) failsWith(t *testing.T, remedy string) {
	t.Helper()
	if e.code != exitFailure || strings.Count(e.stderr, "\n") != 1 || !strings.Contains(e.stderr, remedy) {
		t.Errorf("got %#v, want 125 and one line with %q", e, remedy)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
