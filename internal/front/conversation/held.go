package conversation

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

const (
	// renewalsPerLease leaves room for several in a row to fail.
	renewalsPerLease = 5
	// cancelTimeout bounds the wait for the end of a cancelled cell.
	cancelTimeout = 10 * time.Second
)

// heldSession is one session of a thread, from the call that asks for it to its end.
type heldSession struct {
	thread    *thread
	toolUID   types.UID
	hasKernel bool
	// wanted ends when the session is to be closed.
	wanted  context.Context
	release context.CancelCauseFunc

	// opened is closed once session or openErr is set.
	opened  chan struct{}
	session *client.Session
	openErr error

	mu sync.Mutex
	// unanswered are the cells whose results the model never got, until a later answer has told what became of them.
	unanswered []*unansweredCell
}

type unansweredCell struct {
	// ended is closed once kernelRestarted is set.
	ended           chan struct{}
	kernelRestarted bool
}

// drop gives the session up, and has the model told that its state is gone.
func (h *heldSession) drop(why string) {
	select {
	case <-h.opened:
		h.thread.forget(h, &loss{why})
	default:
		h.thread.forget(h, nil) // It never had any.
	}
	h.release(errors.New(why + ", and the call did not run"))
}

// renewLease keeps the session's end a lease ahead, until it is no longer wanted. So a pause in the conversation does not
// end it, and the death of this process soon does.
func (h *heldSession) renewLease(lease, longest time.Duration) {
	// The wall clock, because the monotonic one stands still while a laptop sleeps.
	opened := time.Now().Round(0)
	ticker := time.NewTicker(lease / renewalsPerLease)
	defer ticker.Stop()
	for {
		select {
		case <-h.wanted.Done():
			return
		case <-ticker.C:
		}
		// Any other failure is tried again. If it lasts, the session expires and the next call says so.
		if reason := reasonOf(h.session.SetLifetime(h.wanted, min(time.Since(opened)+lease, longest))); reason != "" {
			h.drop(string(reason))
		}
	}
}

func (c *Conversation) runIn(ctx context.Context, held *heldSession, call client.Call) (Outcome, error) {
	lost := held.thread.untoldLoss()
	result, err := held.session.Run(ctx, call)
	if err != nil {
		if result != nil && held.hasKernel {
			c.awaitUnanswered(held, result.Name)
		}
		return Outcome{}, err
	}
	if result.Status.SessionEnded {
		held.drop(string(whyEnded(ctx, held.session, result.Status.Reason)))
	}
	outcome := Outcome{Result: result}
	if result.SafeToRetry() {
		// The first call that does run is the one that meets what is missing.
		return outcome, nil
	}
	restarted := held.restartedUnseen(ctx)
	if lost != nil {
		held.thread.told(lost)
		outcome.Notice = newSessionNotice(lost)
	} else if restarted {
		outcome.Notice = kernelNotice
	}
	return outcome, nil
}

// whyEnded looks up the session's own reason, if a call's says only that it has ended. The call's message is not used,
// since it tells its reader to open another.
func whyEnded(ctx context.Context, session *client.Session, ofCall v1alpha1.Reason) v1alpha1.Reason {
	if ofCall != v1alpha1.ReasonSessionEnded {
		return ofCall
	}
	if found, err := session.Get(ctx); err == nil && found.Status.Finished() {
		return found.Status.Reason
	}
	return ofCall
}

// awaitUnanswered follows a cancelled cell to its end, since only its own result says whether it cost the kernel.
func (c *Conversation) awaitUnanswered(held *heldSession, execution string) {
	cell := &unansweredCell{ended: make(chan struct{})}
	held.mu.Lock()
	held.unanswered = append(held.unanswered, cell)
	held.mu.Unlock()
	started := c.goBackground(func() {
		defer close(cell.ended)
		ctx, cancel := context.WithTimeout(held.wanted, cancelTimeout)
		defer cancel()
		result, err := c.client.Wait(ctx, execution)
		cell.kernelRestarted = err == nil && result.Status.KernelRestarted
	})
	if !started {
		close(cell.ended)
	}
}

// restartedUnseen says, once, that an unanswered cell cost the kernel. Cells run in turn, so those have ended by now.
func (h *heldSession) restartedUnseen(ctx context.Context) (restarted bool) {
	h.mu.Lock()
	cells := slices.Clone(h.unanswered)
	h.mu.Unlock()
	for _, cell := range cells {
		select {
		case <-cell.ended:
			restarted = restarted || cell.kernelRestarted
		case <-ctx.Done():
			return false
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unanswered = slices.DeleteFunc(h.unanswered, func(cell *unansweredCell) bool { return slices.Contains(cells, cell) })
	return restarted
}
