package store

import (
	"context"
	"sync"
)

// budget shares out memory. A namespace gets at most three quarters, so that its slow uploads cannot stop all others.
type budget struct {
	share int64

	mu       sync.Mutex
	free     int64
	taken    map[string]int64
	released chan struct{}
}

func newBudget(bytes int64) *budget {
	return &budget{share: bytes / 4 * 3, free: bytes, taken: map[string]int64{}, released: make(chan struct{})}
}

// take waits until the bytes are free. It keeps no queue, so that a small file need not wait behind a large one.
func (b *budget) take(ctx context.Context, namespace string, bytes int64) (release func(), err error) {
	if bytes > b.share {
		return nil, errTooLargeForBucket
	}
	for {
		b.mu.Lock()
		fits, released := bytes <= b.free && b.taken[namespace]+bytes <= b.share, b.released
		if fits {
			b.free -= bytes
			b.taken[namespace] += bytes
		}
		b.mu.Unlock()
		if fits {
			return func() { b.release(namespace, bytes) }, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, errBusy
		}
	}
}

func (b *budget) release(namespace string, bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free += bytes
	if b.taken[namespace] -= bytes; b.taken[namespace] == 0 {
		delete(b.taken, namespace)
	}
	close(b.released)
	b.released = make(chan struct{})
}
