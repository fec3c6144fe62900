package client

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// GetSession returns a session as it is, ended or not.
func (c *Client) GetSession(ctx context.Context, name string) (*v1alpha1.ToolSession, error) {
	found, err := sessionKind.getPatiently(ctx, c, name)
	if err != nil {
		return nil, explainForSessions(err)
	}
	return found, nil
}

// ExecutionsLabelled returns the namespace's executions that have all of these labels.
func (c *Client) ExecutionsLabelled(ctx context.Context, with map[string]string) ([]v1alpha1.ToolExecution, error) {
	var list v1alpha1.ToolExecutionList
	err := c.listLabelled(ctx, executions, with, &list)
	return list.Items, err
}

// SessionsLabelled returns the namespace's sessions that have all of these labels.
func (c *Client) SessionsLabelled(ctx context.Context, with map[string]string) ([]v1alpha1.ToolSession, error) {
	var list v1alpha1.ToolSessionList
	err := c.listLabelled(ctx, sessions, with, &list)
	return list.Items, explainForSessions(err)
}

func (c *Client) listLabelled(ctx context.Context, resource string, with map[string]string, into runtime.Object) error {
	selector, err := labels.ValidatedSelectorFromSet(with)
	if err != nil {
		return invalidCall{err}
	}
	return c.retry(ctx, func() error {
		return c.rest.Get().Namespace(c.namespace).Resource(resource).Param("labelSelector", selector.String()).Do(ctx).Into(into)
	})
}

// Annotate sets annotations of the session, removes those whose value is nil, and returns the session as it then is.
// If it has been deleted, the error is a *SessionEndedError.
func (s *Session) Annotate(ctx context.Context, annotations map[string]*string) (*v1alpha1.ToolSession, error) {
	return s.patch(ctx, "metadata", "annotations", annotations)
}
