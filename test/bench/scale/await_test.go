package scale

import (
	"context"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// patience only decides how soon a benchmark that will fail says so.
const patience = 5 * time.Minute

func await(b *testing.B, what string, done wait.ConditionWithContextFunc) {
	b.Helper()
	if err := wait.PollUntilContextTimeout(b.Context(), 250*time.Millisecond, patience, true, done); err != nil {
		b.Fatalf("waiting for %s: %v", what, err)
	}
}

// awaitObject reads the object again until done accepts it.
func (c *cluster) awaitObject(b *testing.B, object client.Object, what string, done func() bool) {
	b.Helper()
	await(b, what, func(ctx context.Context) (bool, error) {
		err := c.api.Get(ctx, client.ObjectKeyFromObject(object), object)
		return err == nil && done(), err
	})
}

func (c *cluster) awaitMessage(b *testing.B, execution *v1alpha1.ToolExecution, part string) {
	b.Helper()
	c.awaitObject(b, execution, execution.Name+" to mention "+part, func() bool { return strings.Contains(execution.Status.Message, part) })
}

// awaitQuiet returns once the manager has made no request for two seconds.
func (n *node) awaitQuiet(b *testing.B) {
	b.Helper()
	count, since := n.requests.Load(), time.Now()
	await(b, "the manager's requests to stop", func(context.Context) (bool, error) {
		if now := n.requests.Load(); now != count {
			count, since = now, time.Now()
		}
		return time.Since(since) >= 2*time.Second, nil
	})
}

// rates counts the manager's requests, and its attempts to create a Pod, over a window. Both are per second.
func (n *node) rates(window time.Duration) (requests, podCreations float64) {
	requestsBefore, creationsBefore, began := n.requests.Load(), n.podCreations.Load(), time.Now()
	time.Sleep(window)
	seconds := time.Since(began).Seconds()
	return float64(n.requests.Load()-requestsBefore) / seconds, float64(n.podCreations.Load()-creationsBefore) / seconds
}
