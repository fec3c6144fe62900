package transfer

import (
	"context"
	"net/http"

	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

// Finished ends an execution's transfers, and has its uploads removed: no URL serves them, and they count against the quota.
func (t *Transfers) Finished(uid types.UID) {
	if e, view := t.drop(uid); view.Uploads.Awaited || view.Delivering {
		uploads := e.permit(http.MethodDelete, "")
		uploads.Prefix = permit.InputPrefix
		go func() { _ = t.store.remove(t.ctx, uploads) }() // Otherwise they go with the execution.
	}
}

// Deleted ends an execution's transfers, and has all of its files removed.
func (t *Transfers) Deleted(namespace string, uid types.UID) {
	t.drop(uid)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stocked[uid] {
		delete(t.stocked, uid)
		go func() {
			if t.Remove(t.ctx, permit.Execution{Namespace: namespace, UID: string(uid)}) != nil {
				t.config.Littered()
			}
		}()
	}
}

func (t *Transfers) drop(uid types.UID) (*execution, View) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.byUID[uid]
	if e == nil {
		return nil, View{}
	}
	delete(t.byUID, uid)
	e.forget()
	return e, e.view
}

// Stock lists the executions that have files in the store.
func (t *Transfers) Stock(ctx context.Context) (stock permit.Executions, _ error) {
	err := t.store.list(ctx, permit.Permit{Method: http.MethodGet}, &stock)
	return stock, err
}

// Keep notes that an execution of the stock exists, so that its files are removed as soon as it is deleted.
func (t *Transfers) Keep(uid types.UID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stocked[uid] = true
}

// Remove removes all files of an execution that no longer exists.
func (t *Transfers) Remove(ctx context.Context, e permit.Execution) error {
	return t.store.remove(ctx, permit.Permit{Method: http.MethodDelete, Namespace: e.Namespace, Execution: e.UID})
}
