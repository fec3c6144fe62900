// Package budget bounds what the gateway's requests use: the bytes that they hold at once, the parts of their JSON, and their rates.
package budget

import (
	"io"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/toolcell/toolcell/internal/front/refusal"
)

// freeBytes of each request count against no budget, so that large requests cannot crowd out small ones.
const freeBytes = 256 << 10

// Budget is safe for concurrent use.
type Budget struct{ left *semaphore.Weighted }

// New returns a budget of so many bytes.
func New(bytes int64) *Budget { return &Budget{semaphore.NewWeighted(bytes)} }

// Reader charges what is read through it to a budget, until Release.
type Reader struct {
	from       io.Reader
	budget     *Budget
	read, held int64
}

// Charge returns a reader that fails when the budget is used up. It does not wait, since two requests that each hold a
// part could wait for each other.
func (b *Budget) Charge(from io.Reader) *Reader { return &Reader{from: from, budget: b} }

func (r *Reader) Read(into []byte) (int, error) {
	n, err := r.from.Read(into)
	r.read += int64(n)
	if more := r.read - freeBytes - r.held; more > 0 {
		if !r.budget.left.TryAcquire(more) {
			return 0, refusal.New(http.StatusServiceUnavailable, "the gateway has no room for another large request at the moment; send it again later")
		}
		r.held += more
	}
	return n, err
}

// Release gives back what has been charged. Call it once, after the last Read.
func (r *Reader) Release() { r.budget.left.Release(r.held) }
