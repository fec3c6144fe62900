package identity

import (
	"context"

	"github.com/toolcell/toolcell/pkg/client"
)

// Caller is a ServiceAccount whose token the API server has accepted.
type Caller struct {
	// Name is as in system:serviceaccount:NAMESPACE:NAME.
	Name  string
	Token string
	// Client has the token, and works in the account's namespace.
	Client *client.Client
}

type callerKey struct{}

// WithCaller returns the context of a request that has been authenticated.
func WithCaller(ctx context.Context, caller *Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf panics for a request that has not been authenticated, so that none is served by mistake.
func CallerOf(ctx context.Context) *Caller { return ctx.Value(callerKey{}).(*Caller) }
