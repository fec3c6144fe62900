package client

import (
	"context"
	"sync"
)

// Progress is how far the uploads of one call have come, or the downloads of one method.
type Progress struct {
	Upload bool
	// Done and Total count bytes. Done falls when an upload starts again.
	Done, Total int64
}

type progressKey struct{}

// WithProgress returns a context whose transfers call report as bytes move. The calls for one Progress come one at a time.
// Content that is inline is no transfer.
func WithProgress(ctx context.Context, report func(Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// meter adds up transfers that run in parallel.
type meter struct {
	mu       sync.Mutex
	progress Progress
	report   func(Progress)
}

func newMeter(ctx context.Context, start Progress) *meter {
	report, _ := ctx.Value(progressKey{}).(func(Progress))
	return &meter{progress: start, report: report}
}

func (m *meter) add(bytes int64) {
	if m.report == nil || bytes == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.progress.Done += bytes
	m.report(m.progress)
}
