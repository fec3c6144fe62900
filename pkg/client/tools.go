package client

import (
	"context"
	"errors"
	"net/url"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Tool returns one Tool.
func (c *Client) Tool(ctx context.Context, name string) (*v1alpha1.Tool, error) {
	tool := &v1alpha1.Tool{}
	if err := c.retry(ctx, func() error { return c.read(ctx, tools, name, tool) }); err != nil {
		return nil, err
	}
	return tool, nil
}

// Tools returns the namespace's Tools, in order of name. In a namespace that asks for the verb "use", it leaves out those
// that the client could call but for that verb.
func (c *Client) Tools(ctx context.Context) ([]v1alpha1.Tool, error) {
	list, err := c.listTools(ctx)
	if err != nil {
		return nil, err
	}
	usable := c.usable(ctx, list.Items)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return usable, nil
}

func (c *Client) listTools(ctx context.Context) (list v1alpha1.ToolList, _ error) {
	err := c.retry(ctx, func() error { return c.rest.Get().Namespace(c.namespace).Resource(tools).Do(ctx).Into(&list) })
	return list, err
}

// WatchTools calls changed with what Tools returns, at once and then whenever a Tool is added, removed, or has its spec or
// its routes edited; sometimes also when nothing has changed. A change of the client's rights shows within five minutes.
// It returns when ctx ends, or on an error that will not pass.
func (c *Client) WatchTools(ctx context.Context, changed func([]v1alpha1.Tool)) error {
	var doubted time.Time
	for first := true; ; first = false {
		list, err := c.listTools(ctx)
		if err == nil {
			if usable := c.usable(ctx, list.Items); ctx.Err() == nil {
				changed(usable)
			}
			err = c.awaitToolChange(ctx, list)
		} else if first {
			return err
		}
		pause := 5 * firstDelay
		switch {
		case err == nil || transient(err) || apierrors.IsResourceExpired(err) || ctx.Err() != nil:
			doubted = time.Time{}
		// Credentials that worked may have expired, or their plugin failed once. The next request renews them.
		case !apierrors.IsUnauthorized(err) && !errors.As(err, new(*url.Error)):
			return err
		case doubted.IsZero():
			doubted = time.Now()
		case time.Since(doubted) > c.RetryTimeout:
			return err
		default:
			pause = longestDelay
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (c *Client) awaitToolChange(ctx context.Context, known v1alpha1.ToolList) error {
	events, err := c.rest.Get().Namespace(c.namespace).Resource(tools).Param("watch", "true").
		Param("resourceVersion", known.ResourceVersion).Param("timeoutSeconds", "300").Watch(ctx)
	if err != nil {
		return c.explain(err)
	}
	defer events.Stop()
	byName := map[string]v1alpha1.Tool{}
	for _, tool := range known.Items {
		byName[tool.Name] = tool
	}
	// A warm pool changes its Tool's status with every call.
	for event := range events.ResultChan() {
		tool, ok := event.Object.(*v1alpha1.Tool)
		if !ok || event.Type != watch.Modified {
			break
		}
		if before := byName[tool.Name]; tool.Generation != before.Generation || !reflect.DeepEqual(tool.Status.Routes, before.Status.Routes) {
			break
		}
	}
	return nil
}
