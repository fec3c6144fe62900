package budget

import (
	"sync"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
)

// rememberedNames bounds the rates that are kept in memory. The name that has been quiet longest starts afresh.
const rememberedNames = 4096

// Rates gives each name, such as an account or an address, a rate of its own. It is safe for concurrent use.
type Rates struct {
	perSecond, atOnce int

	mu     sync.Mutex
	byName *lru.Cache
}

// NewRates lets each name act so many times in a second, and so many at once after a pause.
func NewRates(perSecond, atOnce int) *Rates {
	return &Rates{perSecond: perSecond, atOnce: atOnce, byName: lru.New(rememberedNames)}
}

// Allow counts one act, unless it is beyond the rate.
func (r *Rates) Allow(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	limiter, found := r.byName.Get(name)
	if !found {
		limiter = rate.NewLimiter(rate.Limit(r.perSecond), r.atOnce)
		r.byName.Add(name, limiter)
	}
	return limiter.(*rate.Limiter).Allow()
}
