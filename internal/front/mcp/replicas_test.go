package mcp

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi/fakesessions"
)

// protocols are the last version of MCP with initialize, and the first without.
var protocols = []string{"2025-11-25", "2026-07-28"}

// replicas are two HTTP handlers that take turns, on one fake API server. A URL's path is the caller's namespace.
type replicas struct {
	*fakesessions.Manager
	t   *testing.T
	url string
}

func startReplicas(t *testing.T, m *fakesessions.Manager, options Options, tools ...v1alpha1.Tool) replicas {
	t.Helper()
	m.Serve(t)
	clientOf := func(r *http.Request) *client.Client {
		c, err := client.New(&rest.Config{Host: m.URL}, strings.TrimPrefix(r.URL.Path, "/"))
		if err != nil {
			panic(err)
		}
		c.RetryTimeout = 0
		return c
	}
	handlers := []http.Handler{NewHTTPHandler(options, clientOf), NewHTTPHandler(options, clientOf)}
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handlers[requests.Add(1)%2].ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	r := replicas{m, t, server.URL}
	r.addTools(fakesessions.Namespace, tools...)
	return r
}

func (r replicas) addTools(namespace string, tools ...v1alpha1.Tool) {
	r.t.Helper()
	for _, tool := range tools {
		tool.Namespace = namespace
		if _, err := r.Store.Create(&tool); err != nil {
			r.t.Fatal(err)
		}
	}
}

// model is an MCP client of the replicas.
type model struct {
	*sdk.ClientSession
	t *testing.T
}

func (r replicas) connect() model { return r.connectAs(fakesessions.Namespace, "") }

func (r replicas) connectAs(namespace, protocol string) model {
	r.t.Helper()
	transport := &sdk.StreamableClientTransport{Endpoint: r.url + "/" + namespace, MaxRetries: -1}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(r.t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: protocol})
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = session.Close() })
	return model{session, r.t}
}

// call returns the text of the answer, which must hold each part, and its handle if it has one.
func (m model) call(tool string, arguments object, parts ...string) (all, handle string) {
	m.t.Helper()
	answer, err := m.CallTool(m.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		m.t.Fatal(err)
	}
	all, _ = read(answer)
	handle, _ = answer.Meta[handleMetaKey].(string)
	if told := strings.Contains(all, `pass "session": "`+handle+`"`); told != (handle != "") {
		m.t.Errorf("the handle is %q, and the model reads %q", handle, all)
	}
	for _, part := range parts {
		if !strings.Contains(all, part) {
			m.t.Errorf("got %q, want %q in it", all, part)
		}
	}
	return all, handle
}

// open makes a first call of the Tool t, and returns its handle.
func (m model) open() string {
	m.t.Helper()
	all, handle := m.call("t", anyScript)
	if handle == "" {
		m.t.Fatalf("got no handle in %q", all)
	}
	return handle
}

// send posts a message as it is. The status is 0 if ctx ends first.
func (r replicas) send(ctx context.Context, message string, headers ...string) (status int, body string, _ http.Header) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url+"/"+fakesessions.Namespace, strings.NewReader(message))
	if err != nil {
		panic(err)
	}
	request.Host = "tools.example" // As through an Ingress, to a sidecar on loopback.
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error(), nil
	}
	defer response.Body.Close()
	all, _ := io.ReadAll(response.Body) // A broken body fails the comparison.
	return response.StatusCode, string(all), response.Header
}

// callMessage calls the Tool t.
func callMessage(id any, arguments object) string {
	return encode(object{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": object{"name": "t", "arguments": arguments}})
}

// notebook is the Tool t, with sessions and a kernel.
func notebook() v1alpha1.Tool {
	tool := interpreter()
	tool.Spec.Sessions, tool.Spec.Kernel = &v1alpha1.Sessions{}, &v1alpha1.Kernel{}
	return tool
}

// runningOn is a manager's Run under which one script never ends by itself.
func runningOn(script string) func(*v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus {
	return func(e *v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus {
		if *e.Spec.Call.Script == script {
			return v1alpha1.ToolExecutionStatus{Phase: v1alpha1.PhaseRunning}
		}
		return fakesessions.Echo(e)
	}
}

func (r replicas) awaitExecution(index int) *v1alpha1.ToolExecution {
	r.t.Helper()
	r.Await(r.t, "an execution", func() bool { return len(r.Executions()) > index })
	return r.Executions()[index]
}

func (r replicas) awaitCancel(index int) {
	r.t.Helper()
	r.Await(r.t, "the execution to be cancelled", func() bool { return r.Executions()[index].Spec.Cancel })
}
