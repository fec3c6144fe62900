package e2b

import (
	"context"
	"encoding/json"
	"net/http"

	"connectrpc.com/connect"
)

// jsonCodec reads and writes Connect's messages as our own types. The SDKs use no other encoding.
type jsonCodec string

func (c jsonCodec) Name() string                           { return string(c) }
func (jsonCodec) Marshal(message any) ([]byte, error)      { return json.Marshal(message) }
func (jsonCodec) Unmarshal(data []byte, message any) error { return decode(data, message) }

// maxMessageBytes bounds what one message of a stream may declare, before any of it is read.
const maxMessageBytes = 16 << 20

var rpcOptions = connect.WithHandlerOptions(
	connect.WithCodec(jsonCodec("json")), connect.WithCodec(jsonCodec("json; charset=utf-8")),
	connect.WithCompression("gzip", nil, nil), connect.WithReadMaxBytes(maxMessageBytes),
)

// empty is a message without fields.
type empty struct{}

func unary[Request, Response any](routes *http.ServeMux, procedure string, serve func(context.Context, *Request) (*Response, error)) {
	routes.Handle(procedure, connect.NewUnaryHandlerSimple(procedure, func(ctx context.Context, request *Request) (*Response, error) {
		response, err := serve(ctx, request)
		return response, rpcError(ctx, err)
	}, rpcOptions))
}

func serverStream[Request, Response any](routes *http.ServeMux, procedure string, serve func(context.Context, *Request, func(*Response) error) error) {
	routes.Handle(procedure, connect.NewServerStreamHandlerSimple(procedure, func(ctx context.Context, request *Request, stream *connect.ServerStream[Response]) error {
		return rpcError(ctx, serve(ctx, request, stream.Send))
	}, rpcOptions))
}

// clientStream gives serve a function that returns the next message, or nil after the last.
func clientStream[Request any](routes *http.ServeMux, procedure string, serve func(context.Context, func() (*Request, error)) error) {
	routes.Handle(procedure, connect.NewClientStreamHandlerSimple(procedure, func(ctx context.Context, stream *connect.ClientStream[Request]) (*empty, error) {
		return &empty{}, rpcError(ctx, serve(ctx, func() (*Request, error) {
			if !stream.Receive() {
				return nil, stream.Err()
			}
			return stream.Msg(), nil
		}))
	}, rpcOptions))
}
