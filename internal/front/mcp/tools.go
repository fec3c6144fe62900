package mcp

import (
	"cmp"
	"context"
	"errors"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/budget"
	"github.com/toolcell/toolcell/internal/front/conversation"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/pkg/client/modelapi"
)

// handleMetaKey gives a program the handle that the answer's first text gives a model.
const handleMetaKey = "toolcell.dev/session"

// runner makes a call with the state that its transport keeps.
type runner func(context.Context, *v1alpha1.Tool, client.Call, conversation.Turn) (conversation.Outcome, error)

// newSDKServer returns a server with the resources and no tools yet. Its requests end with serving. What their
// reads hold until then counts against memory, unless that is nil.
func newSDKServer(serving context.Context, options Options, tools *sdk.ToolCapabilities, find finder, memory *budget.Budget) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "toolcell", Version: cmp.Or(options.Version, "dev")}, &sdk.ServerOptions{
		Capabilities: &sdk.ServerCapabilities{Tools: tools, Resources: &sdk.ResourceCapabilities{}},
		// The default lets a shared cache give one caller's Tools and files to another.
		SetCacheable: func(_ context.Context, _ sdk.Request, c *sdk.Cacheable) { c.CacheScope = "private" },
	})
	resources{find: find, memory: memory, defaultLength: int64(min(cmp.Or(options.MaxAnswerBytes, maxPartBytes), maxPartBytes))}.register(serving, server)
	server.AddReceivingMiddleware(acceptOwnNames)
	return server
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

// addTool lists an offer, with its schemas in the description if the SDK does not take them.
func addTool(serving context.Context, server *sdk.Server, o offer, options Options, latest func() *v1alpha1.Tool, run runner) {
	handler := func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		ctx, cancel := untilStopped(ctx, serving)
		defer cancel()
		return o.serve(ctx, request, options, latest(), run), nil
	}
	if !tryToAdd(server, o, handler) {
		o = o.relaxed()
		tryToAdd(server, o, handler)
	}
}

// tryToAdd says whether the SDK took the schemas. It has rules of its own for them, and panics on a breach.
func tryToAdd(server *sdk.Server, o offer, handler sdk.ToolHandler) (added bool) {
	defer func() { added = recover() == nil }()
	tool := &sdk.Tool{Name: o.name, Description: o.description, InputSchema: o.input.Object}
	if o.output.Object != nil {
		tool.OutputSchema = o.output.Object
	}
	server.AddTool(tool, handler)
	return true
}

func (o offer) serve(ctx context.Context, request *sdk.CallToolRequest, options Options, tool *v1alpha1.Tool, run runner) *sdk.CallToolResult {
	call, turn, err := o.call(request.Params.Arguments)
	if err != nil {
		return refusal(v1alpha1.ReasonInvalidInput, err)
	}
	call.TTL, call.ExpireAtOnce = options.TTL, options.ExpireAtOnce
	outcome, err := run(ctx, tool, call, turn)
	switch {
	case errors.Is(err, client.ErrInvalidCall):
		return refusal(v1alpha1.ReasonInvalidInput, err)
	case errors.Is(err, conversation.ErrUnknownHandle):
		return refusal(v1alpha1.ReasonSessionNotFound, err)
	case errors.Is(err, client.ErrUseDenied):
		return refusal(reasonForbidden, errNotYours)
	case err != nil:
		return refusal(reasonNoResult, err)
	case outcome.Result == nil:
		return &sdk.CallToolResult{Content: []sdk.Content{text(outcome.Notice)}} // The call only ended its session.
	}
	answer := o.answer(tool, outcome, options)
	if outcome.Handle != "" {
		answer.Meta = sdk.Meta{handleMetaKey: outcome.Handle}
	}
	spellOutLinks(answer, request.Session)
	return answer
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
