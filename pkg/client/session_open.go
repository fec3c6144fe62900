package client

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// SessionOptions describe a session to open. Set Tool; the rest is optional.
type SessionOptions struct {
	// Tool names a Tool that has spec.sessions.
	Tool string
	// Keep is what stays from one call to the next. Default: everything.
	Keep v1alpha1.Keep
	// Env sets variables for every call.
	Env map[string]string

	// Idle ends the session once no call has run for so long, and Lifetime so long after it got its Pod. These and the
	// timeouts are rounded up to seconds. Zero means the default.
	Idle, Lifetime, StartTimeout, QueueTimeout time.Duration
	// TTL and ExpireAtOnce say how long the ended session is kept, as for a Call.
	TTL          time.Duration
	ExpireAtOnce bool

	// Name is the session's name. Default: the Tool's name and a random suffix.
	Name        string
	Labels      map[string]string
	Annotations map[string]string

	// Waiting, if set, is called with each Pending state, whose reason and message say what the session waits for.
	Waiting func(*v1alpha1.ToolSession)
}

// OpenSession creates a session, and returns it once it is Ready. If the session ends instead, the error is a
// *SessionEndedError. If ctx ends first, or no manager takes the session up, it closes it.
//
// ctx bounds only the opening. The session lasts until it is closed, has been idle for too long, or expires.
func (c *Client) OpenSession(ctx context.Context, options SessionOptions) (*Session, error) {
	wanted, err := options.session(c.namespace)
	if err != nil {
		return nil, invalidCall{err}
	}
	created, err := sessionKind.create(ctx, c, wanted)
	if err != nil {
		return nil, explainForSessions(err)
	}
	settled := func(s *v1alpha1.ToolSession) bool {
		return s.Status.Phase == v1alpha1.SessionReady || s.Status.Finished()
	}
	opened, err := sessionKind.follow(ctx, c, created, settled, func(s *v1alpha1.ToolSession) {
		if s.Status.Phase == v1alpha1.SessionPending && options.Waiting != nil {
			options.Waiting(s)
		}
	})
	if errors.Is(err, ErrDeleted) {
		return nil, sessionGone(created.Name)
	}
	if err != nil {
		cleanup, cancel := cleanupContext(ctx)
		defer cancel()
		return nil, sessionKind.abandon(cleanup, c, created, explainForSessions(err))
	}
	if err := sessionEnd(opened); err != nil {
		return nil, err
	}
	return c.SessionOf(opened), nil
}

// Session returns a session that is open already, perhaps by another process. Calls to one that is still Pending wait
// for it. If it has ended, the error is a *SessionEndedError.
func (c *Client) Session(ctx context.Context, name string) (*Session, error) {
	found, err := c.GetSession(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := sessionEnd(found); err != nil {
		return nil, err
	}
	return c.SessionOf(found), nil
}

// Sessions returns the namespace's sessions in order of name, with those that have ended and are still kept.
func (c *Client) Sessions(ctx context.Context) ([]v1alpha1.ToolSession, error) {
	var list v1alpha1.ToolSessionList
	err := c.retry(ctx, func() error { return c.rest.Get().Namespace(c.namespace).Resource(sessions).Do(ctx).Into(&list) })
	return list.Items, explainForSessions(err)
}

func (o SessionOptions) session(namespace string) (*v1alpha1.ToolSession, error) {
	switch {
	case o.Tool == "":
		return nil, errors.New("a session needs a Tool")
	case o.Keep != "" && o.Keep != v1alpha1.KeepEverything && o.Keep != v1alpha1.KeepNothing:
		return nil, fmt.Errorf("a session keeps Everything or Nothing, not %q", o.Keep)
	case min(o.Idle, o.Lifetime, o.StartTimeout, o.QueueTimeout) < 0:
		return nil, errors.New("a session's idle time, lifetime and timeouts must be positive")
	case o.ExpireAtOnce && o.TTL != 0:
		return nil, errors.New("a session can have TTL or ExpireAtOnce, but not both")
	}
	for name, value := range o.Env {
		if !utf8.ValidString(value) {
			return nil, fmt.Errorf("the session's variable %s must be UTF-8 text", name)
		}
	}
	return &v1alpha1.ToolSession{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "ToolSession"},
		ObjectMeta: stamped(metav1.ObjectMeta{Namespace: namespace, Name: o.Name, Labels: o.Labels, Annotations: o.Annotations}, o.Tool),
		Spec: v1alpha1.ToolSessionSpec{
			ToolRef: v1alpha1.ToolReference{Name: o.Tool}, Keep: o.Keep, Env: envVars(o.Env),
			IdleSeconds: seconds(o.Idle), LifetimeSeconds: seconds(o.Lifetime),
			StartTimeoutSeconds: seconds(o.StartTimeout), QueueTimeoutSeconds: seconds(o.QueueTimeout),
			TTLSecondsAfterFinished: ttlSeconds(o.TTL, o.ExpireAtOnce),
		},
	}, nil
}
