package harness

import (
	"context"
	"testing"

	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
)

// Watch calls see, in another goroutine, with every state that the objects pass through, where polling would miss
// some. Once stop has returned, see is not called again. The test fails if the watch ended early.
func Watch(t testing.TB, list client.ObjectList, see func(watch.Event), options ...client.ListOption) (stop func()) {
	t.Helper()
	scheme := Client(t).Scheme()
	cluster, err := config.GetConfig()
	if err != nil {
		t.Fatalf("connecting to the cluster: %v", err)
	}
	c, err := client.NewWithWatch(cluster, client.Options{Scheme: scheme})
	if err != nil {
		t.Fatalf("connecting to the cluster: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	stop = func() {
		cancel()
		<-stopped
	}
	events, err := c.Watch(ctx, list, options...)
	if err != nil {
		t.Fatalf("watching %T: %v", list, err)
	}
	go func() {
		defer close(stopped)
		for event := range events.ResultChan() {
			if event.Type != watch.Error {
				see(event)
			}
		}
		if ctx.Err() == nil {
			t.Errorf("the watch of %T ended early", list)
		}
	}()
	t.Cleanup(stop)
	return stop
}
