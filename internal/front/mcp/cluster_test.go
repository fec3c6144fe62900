package mcp

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// cluster is a fake API server, with an MCP server on it and a client of that.
type cluster struct {
	mutex sync.Mutex
	tools []v1alpha1.Tool

	edited, watching, cancelled, notified chan struct{}
	calls                                 chan v1alpha1.ToolExecutionSpec
	served                                chan error
	session                               *sdk.ClientSession
	wire                                  sdk.Connection
	stop                                  context.CancelFunc
}

func clientOf(t *testing.T, handler http.Handler) (*client.Client, *httptest.Server) {
	t.Helper()
	api := httptest.NewServer(handler)
	t.Cleanup(api.Close)
	c, err := client.New(&rest.Config{Host: api.URL}, "ns")
	if err != nil {
		t.Fatal(err)
	}
	c.RetryTimeout = 0
	return c, api
}

// start serves tools, each call of which has the given status at once.
func start(t *testing.T, status v1alpha1.ToolExecutionStatus, tools ...v1alpha1.Tool) *cluster {
	t.Helper()
	signal := func() chan struct{} { return make(chan struct{}, 16) }
	f := &cluster{
		tools: tools, edited: signal(), watching: signal(), cancelled: signal(), notified: signal(),
		calls: make(chan v1alpha1.ToolExecutionSpec, 16), served: make(chan error, 1),
	}
	const base = "/apis/toolcell.dev/v1alpha1/namespaces/ns/"
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+base+"tools", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Query().Has("watch") {
			select {
			case <-f.edited:
			case <-r.Context().Done():
			}
			return
		}
		f.mutex.Lock()
		defer f.mutex.Unlock()
		_ = json.NewEncoder(w).Encode(v1alpha1.ToolList{Items: f.tools})
	})
	mux.HandleFunc("POST "+base+"toolexecutions", func(w http.ResponseWriter, r *http.Request) {
		var execution v1alpha1.ToolExecution
		if err := json.NewDecoder(r.Body).Decode(&execution); err != nil {
			t.Error(err)
		}
		f.calls <- execution.Spec
		execution.Status = status
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(execution)
	})
	mux.HandleFunc("GET "+base+"toolexecutions", func(_ http.ResponseWriter, r *http.Request) {
		f.watching <- struct{}{}
		<-r.Context().Done()
	})
	mux.HandleFunc("PATCH "+base+"toolexecutions/", func(http.ResponseWriter, *http.Request) { f.cancelled <- struct{}{} })
	c, _ := clientOf(t, mux)

	ctx, stop := context.WithCancel(t.Context())
	f.stop = stop
	near, far := net.Pipe()
	go func() {
		f.served <- serve(ctx, c, Options{StderrTailBytes: 100, MaxAnswerBytes: DefaultMaxAnswerBytes, ExpireAtOnce: true}, far, far)
	}()
	var err error
	if f.wire, err = (&sdk.IOTransport{Reader: near, Writer: near}).Connect(ctx); err != nil {
		t.Fatal(err)
	}
	f.session, err = sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { f.notified <- struct{}{} },
	}).Connect(t.Context(), f, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.wire.Close() })
	return f
}

// Connect hands out a connection that a test can close under the session, as a client that dies does.
func (f *cluster) Connect(context.Context) (sdk.Connection, error) { return f.wire, nil }

func (f *cluster) setTools(tools ...v1alpha1.Tool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.tools = tools
	f.edited <- struct{}{}
}

func (f *cluster) list(t *testing.T) []*sdk.Tool {
	t.Helper()
	list, err := f.session.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return list.Tools
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(20 * time.Second):
		t.Fatal("nothing arrived")
	}
	return value
}
