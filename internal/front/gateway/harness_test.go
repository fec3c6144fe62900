package gateway

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"
)

// The tokens that the API server of these tests knows. The last is the kubeconfig's own.
const agentToken, otherToken, personToken, operatorToken = "agent.secret", "other.secret", "person.secret", "operator.secret"

// fixture is a gateway before an API server that judges tokens, and has no objects.
type fixture struct {
	t       *testing.T
	url     string
	cluster *rest.Config
	metrics *prometheus.Registry
	// listing, if set, is called during each list.
	listing func()

	mu    sync.Mutex
	users map[string]string
	// asked has the token, any impersonation and the path of each request to the API server.
	asked []string
	log   bytes.Buffer
}

func (f *fixture) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log.Write(line)
}

func (f *fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	f.mu.Lock()
	f.asked = append(f.asked, token+r.Header.Get("Impersonate-User")+" "+r.URL.Path)
	user, listing := f.users[token], f.listing
	f.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case user == "":
		w.WriteHeader(http.StatusUnauthorized)
	case strings.HasSuffix(r.URL.Path, "/selfsubjectreviews"):
		fmt.Fprintf(w, `{"status": {"userInfo": {"username": %q}}}`, user)
	default:
		if listing != nil {
			listing()
		}
		fmt.Fprint(w, `{"apiVersion": "toolcell.dev/v1alpha1", "kind": "ToolSessionList", "items": []}`)
	}
}

func (f *fixture) with(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func optionsFrom(args ...string) (options Options, _ error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	options.Define(flags)
	if err := flags.Parse(args); err != nil {
		return options, err
	}
	return options, options.Check()
}

func startGateway(t *testing.T, args ...string) *fixture {
	t.Helper()
	f := &fixture{t: t, metrics: prometheus.NewRegistry(), users: map[string]string{
		agentToken: "system:serviceaccount:team:agent", otherToken: "system:serviceaccount:others:agent",
		personToken: "alice", operatorToken: "system:serviceaccount:kube-system:admin",
	}}
	apiServer := httptest.NewServer(f)
	t.Cleanup(apiServer.Close)
	f.cluster = &rest.Config{Host: apiServer.URL, BearerToken: operatorToken, Impersonate: rest.ImpersonationConfig{UserName: "root"}}
	options, err := optionsFrom(args...)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	f.url = "http://" + listener.Addr().String()
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() {
		served <- Serve(ctx, listener, Config{
			Options: options, Cluster: f.cluster, Metrics: f.metrics, Log: slog.New(slog.NewTextHandler(f, &slog.HandlerOptions{Level: slog.LevelDebug})),
			Key: func() ([]byte, error) { return make([]byte, KeySize), nil },
		})
	}()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		if stop(); <-served != nil {
			t.Error("the gateway did not stop cleanly")
		}
	})
	return f
}

type answer struct {
	status int
	header http.Header
	body   string
}

// send takes a request such as "GET /v2/sandboxes", and headers as pairs.
func (f *fixture) send(request string, body io.Reader, headers ...string) answer {
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(f.t.Context(), method, f.url+path, body)
	if err != nil {
		f.t.Error(err)
		return answer{}
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		f.t.Errorf("%s: %v", request, err)
		return answer{}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(text)}
}

func (f *fixture) list(token string, headers ...string) answer {
	return f.send("GET /v2/sandboxes", nil, append(headers, "X-API-Key", token)...)
}

func (a answer) expect(t *testing.T, status int, words string) {
	t.Helper()
	if a.status != status || !strings.Contains(a.body, words) {
		t.Errorf("got %d %q, want %d with %q", a.status, a.body, status, words)
	}
}
