package controllers

import (
	"context"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
)

type workQueue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// waker is the source through which links and the queue ask for a reconcile. Unlike a channel, it never blocks.
type waker struct{ queue atomic.Pointer[workQueue] }

// Start implements source.Source. It precedes every reconcile, and so every wake.
func (w *waker) Start(_ context.Context, queue workQueue) error {
	w.queue.Store(&queue)
	return nil
}

func (w *waker) String() string { return "links and queue" }

func (w *waker) wake(key types.NamespacedName) {
	if queue := w.queue.Load(); queue != nil {
		(*queue).Add(ctrl.Request{NamespacedName: key})
	}
}
