package gateway

import (
	"context"
	"net/http"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/toolcell/toolcell/internal/front/budget"
	"github.com/toolcell/toolcell/internal/front/refusal"
)

// burstSeconds is how many seconds' worth of its rate an account may use at once.
const burstSeconds = 5

// limits keep one ServiceAccount from using up a replica. They count by account, since it can have any number of tokens.
type limits struct {
	options Options
	all     *semaphore.Weighted
	rates   *budget.Rates

	mu       sync.Mutex
	inFlight map[string]int
}

func newLimits(options Options) *limits {
	return &limits{
		options: options, all: semaphore.NewWeighted(int64(options.MaxConnections)), inFlight: map[string]int{},
		rates: budget.NewRates(options.RequestsPerSecond, burstSeconds*options.RequestsPerSecond),
	}
}

func (l *limits) admit(account string) (release func(), _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.inFlight[account] >= l.options.MaxRequests:
		return nil, refusal.New(http.StatusTooManyRequests, "a ServiceAccount may have %d requests open at once", l.options.MaxRequests)
	case !l.rates.Allow(account):
		return nil, refusal.New(http.StatusTooManyRequests, "a ServiceAccount may make %d requests in a second", l.options.RequestsPerSecond)
	case !l.all.TryAcquire(1):
		return nil, refusal.New(http.StatusServiceUnavailable, "the gateway has as many requests open as it can; try again later")
	}
	l.inFlight[account]++
	return func() {
		l.all.Release(1)
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.inFlight[account]--; l.inFlight[account] == 0 {
			delete(l.inFlight, account)
		}
	}, nil
}

// awaitNone returns when no request is being served, or ctx ends.
func (l *limits) awaitNone(ctx context.Context) {
	_ = l.all.Acquire(ctx, int64(l.options.MaxConnections)) // Either way, the wait is over.
}
