package mcp

import (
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

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/conversation"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/pkg/client/modelapi"
)

// Serve speaks MCP on stdin and stdout until stdin closes or ctx ends. Neither is an error. It cancels the calls
// that still run, and closes its sessions, before it returns.
func Serve(ctx context.Context, c *client.Client, options Options) error {
	// Otherwise the first answer to a client that has died ends the process, with other calls not yet cancelled.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)
	return serve(ctx, c, options, os.Stdin, os.Stdout)
}

// server serves one client on stdio.
type server struct {
	mcp          *sdk.Server
	conversation *conversation.Conversation
	client       *client.Client
	options      Options
	// answered maps the names of this server's executions to their UIDs.
	answered sync.Map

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
	s := &server{client: c, options: options}
	// Declared outright, since a namespace may get its first Tool later.
	s.mcp = newSDKServer(ctx, options, &sdk.ToolCapabilities{ListChanged: true}, s.findAnswered, nil)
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
	addTool(ctx, s.mcp, l.offer, s.options, l.tool.Load, s.run)
	return l
}

func (s *server) run(ctx context.Context, tool *v1alpha1.Tool, call client.Call, _ conversation.Turn) (conversation.Outcome, error) {
	outcome, err := s.conversation.Run(ctx, tool, call)
	if err == nil {
		s.answered.Store(outcome.Result.Name, outcome.Result.UID)
	}
	return outcome, err
}

// findAnswered reads only the executions of this server's own calls.
func (s *server) findAnswered(ctx context.Context, execution string) (*client.Result, error) {
	uid, isOwn := s.answered.Load(execution)
	if !isOwn {
		return nil, errNotLinked
	}
	result, err := s.client.Get(ctx, execution)
	if apierrors.IsNotFound(err) || (err == nil && result.UID != uid) {
		return nil, errExpired
	}
	return result, err
}
