// Package sweep removes the files of executions that no longer exist. Most go as their execution does; these are what a
// crash, an outage of the store or a late upload has left.
package sweep

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/permit"
)

// interval is the time between two sweeps, and retry that after one which failed.
const interval, retry = time.Minute, 5 * time.Second

// Store is what a sweep needs of package transfer.
type Store interface {
	Installed(context.Context) bool
	Stock(context.Context) (permit.Executions, error)
	Keep(types.UID)
	Remove(context.Context, permit.Execution) error
}

// Reconciler sweeps. All of its exported fields are required.
type Reconciler struct {
	// Cache reads from the cache, and Live from the API server.
	Cache, Live client.Reader
	Store       Store

	lastFailure string
}

// Reconcile sweeps once, and returns when to come back.
func (r *Reconciler) Reconcile(ctx context.Context, _ types.NamespacedName) (time.Time, error) {
	if !r.Store.Installed(ctx) {
		return time.Time{}, nil
	}
	if err := r.sweep(ctx); err != nil {
		// As an error it would be repeated at once, and logged each time, for as long as the store is down.
		if err.Error() != r.lastFailure {
			log.FromContext(ctx).Info("cannot sweep the store", "cause", err.Error())
		}
		r.lastFailure = err.Error()
		return time.Now().Add(retry), nil
	}
	r.lastFailure = ""
	return time.Now().Add(interval), nil
}

// sweep lists the store first. Whatever has files there had been created by then, so a later list that lacks it proves it gone.
func (r *Reconciler) sweep(ctx context.Context) error {
	stock, err := r.Store.Stock(ctx)
	if err != nil || len(stock) == 0 {
		return err
	}
	var cached v1alpha1.ToolExecutionList
	if err := r.Cache.List(ctx, &cached, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	exists := map[types.UID]bool{}
	for i := range cached.Items {
		exists[cached.Items[i].UID] = true
	}
	var failures []error
	listed := map[string]error{}
	for _, e := range stock {
		uid := types.UID(e.UID)
		if _, done := listed[e.Namespace]; !done && !exists[uid] {
			// A cache that lags must cost nobody a file.
			listed[e.Namespace] = r.addLive(ctx, e.Namespace, exists)
			failures = append(failures, listed[e.Namespace])
		}
		if exists[uid] {
			r.Store.Keep(uid)
		} else if listed[e.Namespace] == nil {
			failures = append(failures, r.Store.Remove(ctx, e))
		}
	}
	return errors.Join(failures...)
}

// addLive adds the executions that the API server has in a namespace.
func (r *Reconciler) addLive(ctx context.Context, namespace string, exists map[types.UID]bool) error {
	// With the namespace, the manager's right to list there may have gone too.
	if err := r.Live.Get(ctx, client.ObjectKey{Name: namespace}, &corev1.Namespace{}); apierrors.IsNotFound(err) {
		return nil
	}
	for next := ""; ; {
		var page metav1.PartialObjectMetadataList
		page.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("ToolExecutionList"))
		if err := r.Live.List(ctx, &page, client.InNamespace(namespace), client.Limit(100), client.Continue(next)); err != nil {
			return err
		}
		for i := range page.Items {
			exists[page.Items[i].UID] = true
		}
		if next = page.Continue; next == "" {
			return nil
		}
	}
}
