package e2b

import (
	"cmp"
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/identity"
	"github.com/toolcell/toolcell/pkg/client"
)

// sandbox is the one that a request's access token is for.
type sandbox struct {
	id string
	access
	// These have the caller's token.
	client  *client.Client
	session *client.Session
}

type sandboxKey struct{}

// sandboxOf makes no request. If the sandbox has ended, its next call says so.
func sandboxOf(ctx context.Context) sandbox {
	s := ctx.Value(sandboxKey{}).(sandbox)
	s.client = identity.CallerOf(ctx).Client
	s.session = s.client.SessionOf(&v1alpha1.ToolSession{
		ObjectMeta: metav1.ObjectMeta{Name: s.id, UID: s.UID}, Spec: v1alpha1.ToolSessionSpec{ToolRef: v1alpha1.ToolReference{Name: s.Tool}},
	})
	return s
}

// callFor gives a call what all of a sandbox's have. The operation is the value of its Label.
func (a *API) callFor(operation string, call client.Call) client.Call {
	call.Labels, call.TTL = map[string]string{Label: operation}, a.options.TTL
	if call.Outputs == nil {
		call.Outputs = []string{}
	}
	return call
}

// runStep runs one of the gateway's own commands, which must succeed.
func (a *API) runStep(ctx context.Context, operation string, call client.Call) (*client.Result, error) {
	s := sandboxOf(ctx)
	call.QueueTimeout = cmp.Or(call.QueueTimeout, queueTimeout)
	result, err := s.session.Run(ctx, a.callFor(operation, call))
	if err != nil {
		return nil, err
	}
	a.history.add(ctx, s, result.Name)
	if result.Status.Reason == v1alpha1.ReasonNonZeroExit {
		return nil, badRequest("the operation failed in the sandbox: %.500s", result.Status.Stderr)
	} else if !result.Succeeded() {
		return nil, failureOf(result)
	}
	return result, nil
}

// cleanupTimeout bounds what is done for a request that has been answered, or whose caller has gone.
const cleanupTimeout = 10 * time.Second

// interrupt stops a call that nobody can learn the result of.
func (a *API) interrupt(ctx context.Context, s sandbox, execution string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	_ = s.client.Cancel(ctx, execution) // If that fails, its timeout stops it.
	a.history.add(ctx, s, execution)
}
