package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/budget"
	"github.com/toolcell/toolcell/internal/front/conversation"
	gatewayrefusal "github.com/toolcell/toolcell/internal/front/refusal"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/pkg/client/modelapi"
)

const (
	// transportLabel marks the executions that a link can lead to, on any replica.
	transportLabel, overHTTP = "toolcell.dev/mcp", "http"
	// keepAlive is how long a call's stream may be silent. Proxies commonly drop one after 30 or 60 seconds.
	keepAlive = 15 * time.Second
	// partsInMemory bounds the reads of links that are being answered. Each is held a few times over while it is encoded.
	partsInMemory = 4 * maxPartBytes
	// maxJSONParts is more than the input of any call has room for.
	maxJSONParts = v1alpha1.MaxCallBytes + 1000
)

// NewHTTPHandler serves MCP over streamable HTTP. It keeps nothing between requests, so any replica serves any of them.
// clientOf gives the client with a request's own token and namespace. The caller must have checked that token, and Origin.
func NewHTTPHandler(options Options, clientOf func(*http.Request) *client.Client) http.Handler {
	memory := budget.New(partsInMemory)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxLineBytes))
		if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
			http.Error(w, fmt.Sprintf("a request may have %d bytes", tooLarge.Limit), http.StatusRequestEntityTooLarge)
			return
		} else if err != nil {
			http.Error(w, "the request's body could not be read", http.StatusBadRequest)
			return
		}
		if err := budget.CheckJSON(body, maxJSONParts); err != nil {
			http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
			return
		}
		s := newRequestServer(r, clientOf(r), options, memory)
		if r.Method == http.MethodPost {
			if err := s.prepare(r.Context(), w.Header(), readEnvelopes(body)); err != nil {
				refuseRequest(r.Context(), w, err)
				return
			}
		}
		r = r.WithContext(r.Context())
		r.Body = io.NopCloser(bytes.NewReader(body))
		sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.mcp }, &sdk.StreamableHTTPOptions{
			Stateless: true, MaxRequestBodyBytes: maxLineBytes, StreamKeepAlive: keepAlive,
			// A port-forward or a sidecar brings a public Host to loopback. A page that rebinds its name has no token.
			DisableLocalhostProtection: true,
		}).ServeHTTP(w, r)
	})
}

// requestServer serves one HTTP request. It has only the tools that the request needs.
type requestServer struct {
	mcp     *sdk.Server
	client  *client.Client
	handles conversation.Handles
	options Options
	// connection is what a client of MCP before 2026-07-28 was given at initialize, or empty.
	connection string
	// labels go on the request's executions and sessions.
	labels map[string]string
}

func newRequestServer(r *http.Request, c *client.Client, options Options, memory *budget.Budget) *requestServer {
	s := &requestServer{
		client: c, options: options, connection: r.Header.Get(connectionHeader), labels: map[string]string{transportLabel: overHTTP},
		handles: conversation.Handles{Client: c, FreshPods: options.FreshPods, Idle: options.Idle, TTL: options.TTL, ExpireAtOnce: options.ExpireAtOnce},
	}
	// No stream stays open that could tell of a change to the list.
	s.mcp = newSDKServer(r.Context(), options, &sdk.ToolCapabilities{}, s.findLinked, memory)
	return s
}

// prepare does what the SDK's stateless server cannot, before that reads the same messages.
func (s *requestServer) prepare(ctx context.Context, answer http.Header, messages []envelope) error {
	if len(messages) > maxBatch {
		return errBatchTooLong
	}
	for _, message := range messages {
		var tools []v1alpha1.Tool
		var err error
		switch message.Method {
		case "initialize":
			answer.Set(connectionHeader, rand.Text())
		case "notifications/cancelled":
			err = s.cancel(ctx, message.Params.RequestID)
		case "tools/list":
			tools, err = s.client.Tools(ctx)
		case "tools/call":
			if s.connection != "" && len(messages) == 1 {
				s.labels[requestLabel] = requestDigest(s.connection, message.ID)
			}
			tools, err = s.toolsNamed(ctx, message.Params.Name)
		}
		if err != nil {
			return err
		}
		for i := range tools {
			tool := &tools[i]
			o := newOffer(tool, s.handles.Describe(tool)).withHandles(s.handles.KeepsState(tool))
			addTool(ctx, s.mcp, o, s.options, func() *v1alpha1.Tool { return tool }, s.run)
		}
	}
	return nil
}

// toolsNamed returns the Tool with this name, listed or its own, or none.
func (s *requestServer) toolsNamed(ctx context.Context, name string) ([]v1alpha1.Tool, error) {
	// A name that modelapi.Name has shortened cannot be turned back.
	if strings.Contains(name, "_-") {
		tools, err := s.client.Tools(ctx)
		return slices.DeleteFunc(tools, func(t v1alpha1.Tool) bool { return modelapi.Name(t.Name) != name }), err
	}
	own := strings.ReplaceAll(name, "_", ".")
	if len(validation.IsDNS1123Subdomain(own)) > 0 {
		return nil, nil
	}
	tool, err := s.client.Tool(ctx, own)
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return []v1alpha1.Tool{*tool}, nil
}

func (s *requestServer) run(ctx context.Context, tool *v1alpha1.Tool, call client.Call, turn conversation.Turn) (conversation.Outcome, error) {
	call.Labels = s.labels
	return s.handles.Run(ctx, tool, call, turn)
}

// findLinked answers alike for an execution that has expired, is another namespace's, or was made in another way.
func (s *requestServer) findLinked(ctx context.Context, execution string) (*client.Result, error) {
	result, err := s.client.Get(ctx, execution)
	if apierrors.IsNotFound(err) || (err == nil && (result.Labels[transportLabel] != overHTTP || !result.Status.Finished())) {
		return nil, errNotLinked
	}
	return result, err
}

// refuseRequest answers a request that failed before any call of it ran.
func refuseRequest(ctx context.Context, w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	switch {
	case errors.Is(err, errBatchTooLong):
		status = http.StatusBadRequest
	case apierrors.IsUnauthorized(err):
		status = http.StatusUnauthorized
		w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
	case apierrors.IsForbidden(err):
		status = http.StatusForbidden
	default:
		_ = gatewayrefusal.Note(ctx, &gatewayrefusal.Error{Status: status, Cause: err}) // For the gateway's log.
	}
	http.Error(w, withoutAddresses(err, "nothing was run"), status)
}
