package e2b

import (
	"context"
	"slices"
	"sync"

	"k8s.io/utils/lru"
)

// rememberedSandboxes bounds the histories in memory.
const rememberedSandboxes = 4096

// history keeps a sandbox's thousands of operations from filling etcd, by deleting all but its latest finished executions.
// Each replica knows only those that it has served. What it forgets, as at a restart, goes when its TTL has passed.
type history struct {
	length int

	mu sync.Mutex
	// bySandbox has the names of executions, oldest first, by their session's UID.
	bySandbox *lru.Cache
}

func newHistory(length int) *history {
	return &history{length: length, bySandbox: lru.New(rememberedSandboxes)}
}

// add takes an execution that has finished, or has been cancelled. It counts once the request has ended, since that may
// still be reading its output from the store.
func (h *history) add(request context.Context, s sandbox, execution string) {
	context.AfterFunc(request, func() { h.push(s, execution) })
}

func (h *history) push(s sandbox, execution string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	entry, _ := h.bySandbox.Get(s.UID)
	names, _ := entry.([]string)
	if slices.Contains(names, execution) {
		return
	}
	if names = append(names, execution); len(names) > h.length {
		go s.forget(names[0])
		names = names[1:]
	}
	h.bySandbox.Add(s.UID, names)
}

// forget deletes an execution, and with it any output that it has in the store.
func (s sandbox) forget(execution string) {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	_ = s.client.Delete(ctx, execution) // If that fails, its TTL does it.
}
