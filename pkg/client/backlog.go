package client

import (
	"context"
	"slices"
	"sync"
)

// backlog holds the indexes of a batch's calls that no worker has taken. It is safe for concurrent use.
type backlog struct {
	// running ends when the batch is stopped.
	running context.Context
	stop    context.CancelFunc

	mu      sync.Mutex
	waiting []int
	// filled ends when the last index is taken, and is made anew when one is put back.
	filled  context.Context
	emptied context.CancelFunc
}

func newBacklog(ctx context.Context, size int) *backlog {
	b := &backlog{waiting: make([]int, size)}
	for i := range b.waiting {
		b.waiting[i] = i
	}
	b.running, b.stop = context.WithCancel(ctx)
	b.filled, b.emptied = context.WithCancel(b.running)
	return b
}

// needsWorkers returns a context that ends once there is nothing for a further session to do.
func (b *backlog) needsWorkers() context.Context {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.filled
}

func (b *backlog) take() (index int, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.filled.Err() != nil {
		return 0, false
	}
	if index, b.waiting = b.waiting[0], b.waiting[1:]; len(b.waiting) == 0 {
		b.emptied()
	}
	return index, true
}

func (b *backlog) putBack(index int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.waiting) == 0 {
		b.filled, b.emptied = context.WithCancel(b.running)
	}
	b.waiting = slices.Insert(b.waiting, 0, index)
}
