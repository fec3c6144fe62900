package conversation

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

const (
	// longestSession is the API's bound. As the idle time, it leaves a session's end to its lease.
	longestSession = 24 * time.Hour
	// defaultMaxLifetimeSeconds is that of a Tool with sessions: {}.
	defaultMaxLifetimeSeconds = 3600
	// queueTimeout leaves a call time for a fresh Pod, within the minute that a client waits.
	queueTimeout = 10 * time.Second
	// refusalStands is how long no session is asked for after a role or a policy has refused one.
	refusalStands = time.Minute
)

// unavailableError says why a call gets a fresh Pod, which it may have although it can have no session.
type unavailableError string

const (
	errNotWanted unavailableError = "the tool has no sessions"
	errRefused   unavailableError = "sessions are not allowed here"
	errNoRoom    unavailableError = "there is no room for a session at the moment"
)

func (e unavailableError) Error() string { return string(e) }

// acquire returns the Tool's session, once it is open. Parallel calls share one opening, which goes on if they are cancelled.
func (c *Conversation) acquire(ctx context.Context, tool *v1alpha1.Tool) (*heldSession, error) {
	if !c.wantsSession(tool) {
		return nil, errNotWanted
	}
	thread := c.thread(tool)
	held, isNew := thread.heldOrNew(c.alive, tool)
	if held == nil {
		return nil, errRefused
	}
	if isNew && !c.goBackground(func() { c.hold(held, tool) }) {
		held.openErr = errClosed
		close(held.opened)
	}
	select {
	case <-held.opened:
		return held, held.openErr
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// heldOrNew returns nil while a refusal stands. The caller must open a new session.
func (t *thread) heldOrNew(alive context.Context, tool *v1alpha1.Tool) (_ *heldSession, isNew bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current != nil || time.Since(t.refusedAt) < refusalStands {
		return t.current, false
	}
	t.current = &heldSession{thread: t, toolUID: tool.UID, hasKernel: tool.Spec.Kernel != nil, opened: make(chan struct{})}
	t.current.wanted, t.current.release = context.WithCancelCause(alive)
	return t.current, true
}

// hold opens a session, renews its lease for as long as it is wanted, and closes it.
func (c *Conversation) hold(held *heldSession, tool *v1alpha1.Tool) {
	defer held.release(nil)
	held.session, held.openErr = c.open(held.wanted, tool)
	refused := errors.Is(held.openErr, errRefused)
	if (refused || held.openErr == nil) && held.thread.setRefused(refused) && c.options.Changed != nil {
		c.options.Changed()
	}
	if held.openErr != nil {
		held.thread.forget(held, nil)
		close(held.opened)
		return
	}
	close(held.opened)
	held.renewLease(c.options.Lease, maxLifetime(tool))
	if err := held.session.Close(held.wanted); err != nil && c.alive.Err() != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.closeErr = errors.Join(c.closeErr, fmt.Errorf("session %s could not be closed, and ends by itself within %s: %w", held.session.Name(), c.options.Lease, err))
	}
}

func (c *Conversation) open(ctx context.Context, tool *v1alpha1.Tool) (*client.Session, error) {
	options := client.SessionOptions{
		Tool: tool.Name, Idle: longestSession, Lifetime: min(c.options.Lease, maxLifetime(tool)), QueueTimeout: queueTimeout,
		TTL: c.options.TTL, ExpireAtOnce: c.options.ExpireAtOnce, Labels: map[string]string{Label: "true"},
	}
	session, err := c.client.OpenSession(ctx, options)
	if reasonOf(err) == v1alpha1.ReasonPolicyDenied {
		// An agent cannot read the policies. One may allow less than the lease, and the default lifetime is within it.
		options.Lifetime, options.Idle = 0, options.Lifetime
		session, err = c.client.OpenSession(ctx, options)
	}
	return session, asUnavailable(err)
}

// asUnavailable turns an error of opening a session into an unavailableError, if a fresh Pod could still serve the call.
func asUnavailable(err error) error {
	switch reason := reasonOf(err); {
	case errors.Is(err, client.ErrUseDenied):
		return err // A fresh Pod would be refused as well.
	case apierrors.IsForbidden(err), errors.Is(err, client.ErrNotInstalled), errors.Is(err, client.ErrInvalidCall), reason == v1alpha1.ReasonPolicyDenied:
		return errRefused
	case reason == v1alpha1.ReasonQueueTimedOut:
		return errNoRoom
	}
	return err
}

func reasonOf(err error) v1alpha1.Reason {
	if ended, ok := errors.AsType[*client.SessionEndedError](err); ok {
		return ended.Reason
	}
	return ""
}

func maxLifetime(tool *v1alpha1.Tool) time.Duration {
	return time.Duration(ptr.Deref(tool.Spec.Sessions.MaxLifetimeSeconds, defaultMaxLifetimeSeconds)) * time.Second
}
