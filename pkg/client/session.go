package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Session is one ToolSession, and never a later one of its name. It is safe for concurrent use.
type Session struct {
	client *Client
	tool   string
	ref    v1alpha1.SessionReference
	keep   v1alpha1.Keep
	// lifetime is the one that it had been granted when it was opened, or zero if it had no Pod yet.
	lifetime time.Duration
	opened   *v1alpha1.ToolSession
}

// SessionOf returns a session that has been read already, and makes no request. Calls need only its name, UID and Tool.
func (c *Client) SessionOf(found *v1alpha1.ToolSession) *Session {
	s := &Session{client: c, opened: found, tool: found.Spec.ToolRef.Name, keep: found.Spec.Keep, ref: v1alpha1.SessionReference{Name: found.Name, UID: found.UID}}
	if status := &found.Status; status.StartTime != nil && status.ExpiryTime != nil {
		s.lifetime = status.ExpiryTime.Sub(status.StartTime.Time)
	}
	return s
}

// Name serves to reopen the session, with Client.Session.
func (s *Session) Name() string { return s.ref.Name }

// Tool names the session's Tool.
func (s *Session) Tool() string { return s.tool }

// Opened is the ToolSession as it was when this Session was made of it. Get reads it anew.
func (s *Session) Opened() *v1alpha1.ToolSession { return s.opened }

// Run is Client.Run in the session. The call's Tool may be left out. That the session has ended is a result like any
// other, with Status.SessionEnded.
func (s *Session) Run(ctx context.Context, call Call) (*Result, error) {
	call, err := s.bind(call)
	if err != nil {
		return nil, invalidCall{err}
	}
	return s.client.Run(ctx, call)
}

// Start is Client.Start in the session.
func (s *Session) Start(ctx context.Context, call Call) (*Result, error) {
	call, err := s.bind(call)
	if err != nil {
		return nil, invalidCall{err}
	}
	return s.client.Start(ctx, call)
}

// Exec runs a program with its arguments, which no shell reads. It is short for Run with Call.Command.
func (s *Session) Exec(ctx context.Context, program string, args ...string) (*Result, error) {
	return s.Run(ctx, Call{Command: append([]string{program}, args...)})
}

func (s *Session) bind(call Call) (Call, error) {
	if call.Sandbox != nil {
		return call, fmt.Errorf("a call in a session has no Sandbox; it runs in that of Tool %s", s.tool)
	}
	if call.Tool != "" && call.Tool != s.tool {
		return call, fmt.Errorf("the call names Tool %s, and its session is of Tool %s", call.Tool, s.tool)
	}
	call.Tool, call.session = s.tool, &s.ref
	return call, nil
}

// Get returns the ToolSession as it is, ended or not. If it has been deleted, the error is a *SessionEndedError.
func (s *Session) Get(ctx context.Context) (*v1alpha1.ToolSession, error) {
	found := &v1alpha1.ToolSession{}
	err := s.client.retry(ctx, func() error { return s.client.read(ctx, sessions, s.ref.Name, found) })
	if apierrors.IsNotFound(err) || (err == nil && found.UID != s.ref.UID) {
		return nil, sessionGone(s.ref.Name)
	}
	if err != nil {
		return nil, err
	}
	return found, nil
}

// Await returns the ToolSession once wanted holds for it. If it has ended or ends first, the error is a *SessionEndedError.
func (s *Session) Await(ctx context.Context, wanted func(*v1alpha1.ToolSession) bool) (*v1alpha1.ToolSession, error) {
	current, err := s.Get(ctx)
	if err != nil {
		return nil, err
	}
	settled := func(state *v1alpha1.ToolSession) bool { return sessionEnd(state) != nil || wanted(state) }
	current, err = sessionKind.follow(ctx, s.client, current, settled, func(*v1alpha1.ToolSession) {})
	if errors.Is(err, ErrDeleted) {
		return nil, sessionGone(s.ref.Name)
	}
	if err = cmp.Or(explainForSessions(err), sessionEnd(current)); err != nil {
		return nil, err
	}
	return current, nil
}

// RunningCalls returns the session's executions that are Running.
func (s *Session) RunningCalls(ctx context.Context) ([]v1alpha1.ToolExecution, error) {
	var list v1alpha1.ToolExecutionList
	c, running := s.client, fields.Set{"spec.sessionRef.name": s.ref.Name, "status.phase": string(v1alpha1.PhaseRunning)}
	err := c.retry(ctx, func() error {
		return c.rest.Get().Namespace(c.namespace).Resource(executions).Param("fieldSelector", running.AsSelector().String()).Do(ctx).Into(&list)
	})
	return slices.DeleteFunc(list.Items, func(e v1alpha1.ToolExecution) bool {
		return e.Status.Receipt == nil || e.Status.Receipt.SessionUID != string(s.ref.UID)
	}), err
}

// SetLifetime extends or shortens the session's life, counted from when it got its Pod. The maxima of the Tool and the
// policies still hold, and Status.ExpiryTime soon shows what was granted. If the session has ended, the error is a
// *SessionEndedError.
func (s *Session) SetLifetime(ctx context.Context, lifetime time.Duration) error {
	if lifetime <= 0 {
		return invalidCall{errors.New("a session's lifetime must be positive")}
	}
	patched, err := s.patch(ctx, "spec", "lifetimeSeconds", seconds(lifetime))
	if err != nil {
		return err
	}
	return sessionEnd(patched)
}

// Close ends the session, and any call that runs in it. One that has ended already is no error. It works for a few
// seconds beyond the end of ctx, so that it can be deferred.
func (s *Session) Close(ctx context.Context) error {
	patient, release := outlasting(ctx)
	defer release()
	if _, err := s.patch(patient, "spec", "close", true); !errors.As(err, new(*SessionEndedError)) {
		return err
	}
	return nil
}

// Delete ends the session and removes its object, which frees its name. One that is gone already is no error.
func (s *Session) Delete(ctx context.Context) error {
	c, onlyThisOne := s.client, &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(s.ref.UID))}
	err := c.retry(ctx, func() error {
		return c.rest.Delete().Namespace(c.namespace).Resource(sessions).Name(s.ref.Name).Body(onlyThisOne).Do(ctx).Error()
	})
	if apierrors.IsConflict(err) {
		return nil
	}
	return ignoreGone(err)
}

// patch sets a field of the spec or the metadata. It names the UID, which cannot change, so that it fails on a namesake.
func (s *Session) patch(ctx context.Context, section, field string, value any) (*v1alpha1.ToolSession, error) {
	changes := map[string]map[string]any{"metadata": {"uid": s.ref.UID}, "spec": {}}
	changes[section][field] = value
	body, err := json.Marshal(changes)
	if err != nil {
		return nil, err
	}
	c, patched := s.client, &v1alpha1.ToolSession{}
	err = c.retry(ctx, func() error {
		return c.rest.Patch(types.MergePatchType).Namespace(c.namespace).Resource(sessions).Name(s.ref.Name).Body(body).Do(ctx).Into(patched)
	})
	switch {
	case apierrors.IsNotFound(err):
		return nil, sessionGone(s.ref.Name)
	case apierrors.IsInvalid(err) || apierrors.IsConflict(err):
		if _, getErr := s.Get(ctx); getErr != nil {
			return nil, getErr
		}
		return nil, invalidCall{err}
	}
	return patched, err
}
