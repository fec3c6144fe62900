package client

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

type object interface {
	metav1.Object
	runtime.Object
}

// kind is all that differs between executions and sessions when one is created or followed.
type kind[T object] struct {
	resource, noun string
	empty          func() T
	// takenUp says that a manager has written the object's status.
	takenUp func(T) bool
	// stop ends an object that nobody will wait for, and unstopped says what it means if that fails.
	stop      func(*Client, context.Context, T) error
	unstopped string
}

var executionKind = kind[*v1alpha1.ToolExecution]{
	resource: executions, noun: "execution",
	empty:     func() *v1alpha1.ToolExecution { return &v1alpha1.ToolExecution{} },
	takenUp:   func(e *v1alpha1.ToolExecution) bool { return e.Status.Phase != "" },
	stop:      func(c *Client, ctx context.Context, e *v1alpha1.ToolExecution) error { return c.Cancel(ctx, e.Name) },
	unstopped: "could not be cancelled, and may still run",
}

var sessionKind = kind[*v1alpha1.ToolSession]{
	resource: sessions, noun: "session",
	empty:     func() *v1alpha1.ToolSession { return &v1alpha1.ToolSession{} },
	takenUp:   func(s *v1alpha1.ToolSession) bool { return s.Status.Phase != "" },
	stop:      func(c *Client, ctx context.Context, s *v1alpha1.ToolSession) error { return c.SessionOf(s).Close(ctx) },
	unstopped: "could not be closed, and may hold a Pod until it is idle or expires",
}

func (k kind[T]) get(ctx context.Context, c *Client, name string) (T, error) {
	found := k.empty()
	return found, c.read(ctx, k.resource, name, found)
}

func (c *Client) read(ctx context.Context, resource, name string, into runtime.Object) error {
	return c.explain(c.rest.Get().Namespace(c.namespace).Resource(resource).Name(name).Do(ctx).Into(into))
}

// getPatiently is get, repeated while the API server cannot be reached.
func (k kind[T]) getPatiently(ctx context.Context, c *Client, name string) (found T, _ error) {
	err := c.retry(ctx, func() (err error) {
		found, err = k.get(ctx, c, name)
		return err
	})
	return found, err
}

// attemptKey marks an object with the create that made it, to tell a repeat of that from another caller's namesake.
const attemptKey = "toolcell.dev/attempt"

// stamped returns the metadata for one create. Without a name, it gets the stem and a random suffix.
func stamped(meta metav1.ObjectMeta, stem string) metav1.ObjectMeta {
	attempt := strings.ToLower(rand.Text()[:16])
	if meta.Name == "" {
		meta.Name = strings.Trim(fmt.Sprintf("%.40s", stem), ".-") + "-" + attempt[:10]
	}
	annotations := map[string]string{}
	maps.Copy(annotations, meta.Annotations)
	annotations[attemptKey], meta.Annotations = attempt, annotations
	return meta
}
