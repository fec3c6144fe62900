package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/signal"
	"reflect"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/conversation"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/pkg/client/modelapi"
)

// Options adjust a server.
type Options struct {
	// StderrTailBytes is how much of the end of stderr a model sees, scrubbed. Zero shows none.
	StderrTailBytes int
	// MaxAnswerBytes caps the text, files and structured content of an answer together. Zero means no cap.
	MaxAnswerBytes int
	// TTL and ExpireAtOnce say how long each result is kept, as in a client.Call.
	TTL          time.Duration
	ExpireAtOnce bool
	// FreshPods and Lease are those of the server's conversation.Options.
	FreshPods bool
	Lease     time.Duration
	// Version is reported to the MCP client.
	Version string
}

// Serve speaks MCP on stdin and stdout until stdin closes or ctx ends. Neither is an error. It cancels the calls
// that still run, and closes its sessions, before it returns.
func Serve(ctx context.Context, c *client.Client, options Options) error {
	// Otherwise the first answer to a client that has died ends the process, with other calls not yet cancelled.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)
	return serve(ctx, c, options, os.Stdin, os.Stdout)
}

type server struct {
	mcp          *sdk.Server
	conversation *conversation.Conversation
	resources    *resources
	options      Options

	// updating guards the fields below it.
	updating sync.Mutex
	tools    []v1alpha1.Tool
	offered  map[string]*listing
}

// listing is an offer, and the Tool as it was last seen. An edit that a client cannot see changes only the Tool.
type listing struct {
	offer offer
	// state is what the offer says of the state between calls.
	state string
	tool  atomic.Pointer[v1alpha1.Tool]
}

// shows compares the specs first, since making an offer compiles the schemas.
func (l *listing) shows(tool *v1alpha1.Tool, state string) bool {
	last := l.tool.Load()
	same := tool.Name == last.Name && reflect.DeepEqual(tool.Spec, last.Spec) && reflect.DeepEqual(tool.Status.Routes, last.Status.Routes)
	return (same && state == l.state) || reflect.DeepEqual(newOffer(tool, state), l.offer)
}

func serve(parent context.Context, c *client.Client, options Options, in io.ReadCloser, out io.Writer) (err error) {
	ctx, stop := context.WithCancel(parent)
	defer stop()
	s := &server{options: options, mcp: sdk.NewServer(
		&sdk.Implementation{Name: "toolcell", Version: cmp.Or(options.Version, "dev")},
		// Declared outright, since a namespace may get its first Tool later.
		&sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{ListChanged: true}, Resources: &sdk.ResourceCapabilities{}}},
	)}
	s.resources = &resources{client: c, defaultLength: int64(min(cmp.Or(options.MaxAnswerBytes, maxPartBytes), maxPartBytes))}
	s.resources.register(ctx, s.mcp)
	s.mcp.AddReceivingMiddleware(acceptOwnNames)
	s.conversation = conversation.New(c, conversation.Options{
		FreshPods: options.FreshPods, Lease: options.Lease, TTL: options.TTL, ExpireAtOnce: options.ExpireAtOnce,
		Changed: func() { s.relist(ctx) },
	})
	defer func() { err = errors.Join(err, s.conversation.Close()) }()

	listed, watchEnded := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		defer stop()
		watchEnded <- c.WatchTools(ctx, func(tools []v1alpha1.Tool) {
			s.update(ctx, tools)
			select {
			case listed <- struct{}{}:
			default:
			}
		})
	}()
	select {
	case <-listed:
		err = s.mcp.Run(ctx, newTransport(s.mcp, in, out))
	case <-ctx.Done():
	}
	watchFailed := ctx.Err() != nil
	stop()
	switch watchErr := <-watchEnded; {
	case parent.Err() != nil:
		return nil
	case watchFailed:
		return withRemedy(watchErr)
	}
	return err
}

// acceptOwnNames lets a client call a Tool by its own name, when it is listed under another.
func acceptOwnNames(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if call, ok := request.(*sdk.CallToolRequest); ok && call.Params != nil {
			call.Params.Name = modelapi.Name(call.Params.Name)
		}
		return next(ctx, method, request)
	}
}

func withRemedy(err error) error {
	switch {
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("%w; renew the credentials in the kubeconfig", err)
	case errors.As(err, new(*url.Error)):
		return fmt.Errorf("%w; check that the cluster is up, and that --kubeconfig and --context name it", err)
	}
	return err
}

func (s *server) update(ctx context.Context, tools []v1alpha1.Tool) {
	s.updating.Lock()
	s.tools = tools
	s.updating.Unlock()
	s.relist(ctx)
	s.conversation.Retain(tools)
}

// relist touches only what a client would see differently, since each touch notifies it.
func (s *server) relist(ctx context.Context) {
	s.updating.Lock()
	defer s.updating.Unlock()
	tools := s.tools
	offered := make(map[string]*listing, len(tools))
	for i := range tools {
		name := modelapi.Name(tools[i].Name)
		offered[name] = s.list(ctx, &tools[i], s.offered[name])
	}
	for name := range s.offered {
		if _, kept := offered[name]; !kept {
			s.mcp.RemoveTools(name)
		}
	}
	s.offered = offered
}

// list offers a Tool, unless its previous listing, which may be nil, already shows it as it is.
func (s *server) list(ctx context.Context, tool *v1alpha1.Tool, previous *listing) *listing {
	state := s.conversation.Describe(tool)
	if previous != nil && previous.shows(tool, state) {
		previous.tool.Store(tool)
		return previous
	}
	l := &listing{offer: newOffer(tool, state), state: state}
	l.tool.Store(tool)
	if !s.add(ctx, l.offer, l.tool.Load) {
		s.add(ctx, l.offer.relaxed(), l.tool.Load)
	}
	return l
}

// add says whether the SDK took the schemas. It has rules of its own for them, and panics on a breach.
func (s *server) add(serving context.Context, o offer, latest func() *v1alpha1.Tool) (added bool) {
	defer func() { added = recover() == nil }()
	tool := &sdk.Tool{Name: o.name, Description: o.description, InputSchema: o.input.Object}
	if o.output.Object != nil {
		tool.OutputSchema = o.output.Object
	}
	s.mcp.AddTool(tool, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		ctx, cancel := untilStopped(ctx, serving)
		defer cancel()

		call, err := o.call(request.Params.Arguments)
		if err != nil {
			return refusal(v1alpha1.ReasonInvalidInput, err), nil
		}
		call.TTL, call.ExpireAtOnce = s.options.TTL, s.options.ExpireAtOnce
		outcome, err := s.conversation.Run(ctx, latest(), call)
		switch {
		case errors.Is(err, client.ErrInvalidCall):
			return refusal(v1alpha1.ReasonInvalidInput, err), nil
		case errors.Is(err, client.ErrUseDenied):
			return refusal(reasonForbidden, errNotYours), nil
		case err != nil:
			return refusal(reasonNoResult, err), nil
		}
		s.resources.allow(outcome.Result)
		answer := o.answer(latest(), outcome, s.options)
		spellOutLinks(answer, request.Session)
		return answer, nil
	})
	return true
}

// untilStopped ends a request with the server. The SDK would wait for it without ending its context.
func untilStopped(request, serving context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(request)
	stop := context.AfterFunc(serving, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
