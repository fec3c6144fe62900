package mcp

import (
	"context"
	"net"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi"
)

// cluster is a fake API server, with an MCP server on it and a client of that.
type cluster struct {
	t     *testing.T
	store *fakeapi.Store
	// version is that of MCP which the client asks for. Default: the latest.
	version string

	watching, cancelled, notified chan struct{}
	calls                         chan v1alpha1.ToolExecutionSpec
	served                        chan error
	session                       *sdk.ClientSession
	wire                          sdk.Connection
	stop                          context.CancelFunc
}

func clientOf(t *testing.T, api *httptest.Server) *client.Client {
	t.Helper()
	c, err := client.New(&rest.Config{Host: api.URL}, "ns")
	if err != nil {
		t.Fatal(err)
	}
	c.RetryTimeout = 0
	return c
}

// start serves tools, each call of which has the given status at once.
func start(t *testing.T, status v1alpha1.ToolExecutionStatus, tools ...v1alpha1.Tool) *cluster {
	t.Helper()
	signal := func() chan struct{} { return make(chan struct{}, 16) }
	f := &cluster{
		t: t, store: fakeapi.NewStore(), watching: signal(), cancelled: signal(), notified: signal(),
		calls: make(chan v1alpha1.ToolExecutionSpec, 16), served: make(chan error, 1),
	}
	f.setTools(tools...)
	c := clientOf(t, fakeapi.Serve(t, f.store, func(x *fakeapi.Exchange) {
		switch {
		case x.Verb == fakeapi.VerbCreate:
			execution := x.Object.(*v1alpha1.ToolExecution)
			f.calls <- execution.Spec
			execution.Status = status
		case x.Verb == fakeapi.VerbWatch && x.Key.Kind == "ToolExecution":
			f.watching <- struct{}{}
		case x.Verb == fakeapi.VerbPatch:
			f.cancelled <- struct{}{}
		}
		x.Answer()
	}))
	f.connect(c)
	return f
}

// connect starts the MCP server, and its client.
func (f *cluster) connect(c *client.Client) {
	f.t.Helper()
	f.connectWith(c, Options{StderrTailBytes: 100, MaxAnswerBytes: DefaultMaxAnswerBytes, ExpireAtOnce: true})
}

func (f *cluster) connectWith(c *client.Client, options Options) {
	t := f.t
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	f.stop = stop
	near, far := net.Pipe()
	go func() {
		f.served <- serve(ctx, c, options, far, far)
	}()
	var err error
	if f.wire, err = (&sdk.IOTransport{Reader: near, Writer: near}).Connect(ctx); err != nil {
		t.Fatal(err)
	}
	f.session, err = sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { f.notified <- struct{}{} },
	}).Connect(t.Context(), f, &sdk.ClientSessionOptions{ProtocolVersion: f.version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.wire.Close() })
}

// Connect hands out a connection that a test can close under the session, as a client that dies does.
func (f *cluster) Connect(context.Context) (sdk.Connection, error) { return f.wire, nil }

// setTools writes these Tools in order, and then deletes the others.
func (f *cluster) setTools(tools ...v1alpha1.Tool) {
	f.t.Helper()
	for _, tool := range tools {
		tool.Namespace = "ns"
		_, err := f.store.Update(&tool)
		if apierrors.IsNotFound(err) {
			_, err = f.store.Create(&tool)
		}
		if err != nil {
			f.t.Fatal(err)
		}
	}
	for _, stored := range f.store.List("Tool", "ns") {
		if slices.ContainsFunc(tools, func(tool v1alpha1.Tool) bool { return tool.Name == stored.GetName() }) {
			continue
		}
		if err := f.store.Delete(fakeapi.KeyOf(stored), "", ""); err != nil {
			f.t.Fatal(err)
		}
	}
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
