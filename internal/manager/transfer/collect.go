package transfer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/protocol/permit"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// collection stores what a job's status cannot hold.
type collection struct {
	*execution
	ctx    context.Context
	runner *runner
	quota  int64
	// stored is what an earlier leader has done already.
	stored permit.Objects
	// These are set once that side has been given up, and stand for every later file too.
	storeLost, podLost *result.Outcome
}

func (e *execution) collect(pod string, leftovers []result.Leftover, quota int64) {
	ctx, cancel := context.WithTimeout(e.ctx, plan.CollectionTime)
	defer cancel()
	c := collection{execution: e, ctx: ctx, runner: e.connect(ctx, pod), quota: quota}
	defer c.runner.close()
	defer context.AfterFunc(e.podCtx, c.runner.close)()
	_ = e.store.list(ctx, e.permit(http.MethodGet, ""), &c.stored) // Without the list, all is stored again.

	outcomes, whole := map[string]result.Outcome{}, true
	for _, leftover := range leftovers {
		outcomes[leftover.Object] = c.keep(leftover)
		whole = whole && outcomes[leftover.Object].URL != ""
	}
	if e.ctx.Err() == nil {
		e.config.Meter.Transferred("out", whole)
		e.update(func(v *View) { v.Collected = outcomes })
	}
}

// keep repeats the transfer of one leftover until it is stored, or never will be.
func (c *collection) keep(leftover result.Leftover) result.Outcome {
	fromPod := leftover.Data == nil
	for attempts := 0; ; attempts++ {
		var podErr, storeErr error
		switch _, stored := c.stored[leftover.Object]; {
		case stored:
		case c.storeLost != nil:
			return *c.storeLost
		case fromPod && c.podLost != nil:
			return *c.podLost
		default:
			podErr, storeErr = c.attempt(leftover)
		}
		if podErr == nil && storeErr == nil {
			c.runner.succeeded()
			var url string
			if url, storeErr = c.publicURL(c.permit(http.MethodGet, leftover.Object)); storeErr == nil {
				return result.Outcome{URL: url}
			}
		}

		switch {
		case errors.Is(podErr, errChanged) || refusalCode(storeErr) == permit.WrongContent:
			return result.Outcome{NotStored: v1alpha1.NotStoredChanged, Why: errChanged.Error()}
		case refusalCode(storeErr) == permit.Full:
			return result.Outcome{NotStored: v1alpha1.NotStoredFull, Why: storeErr.Error()}
		case c.ctx.Err() != nil:
			return result.Outcome{NotStored: v1alpha1.NotStoredLost, Why: "the output was not collected within " + plan.CollectionTime.String()}
		case fromPod && c.runner.ctx.Err() != nil:
			c.podLost = &result.Outcome{NotStored: v1alpha1.NotStoredLost, Why: "its Pod ended, or the call was cancelled, before it was collected"}
		case podErr != nil && (errors.Is(podErr, errNothingThere) || c.runner.isHopeless(podErr)):
			c.podLost = &result.Outcome{NotStored: v1alpha1.NotStoredLost, Why: "it could not be read from its Pod: " + podErr.Error()}
		case storeErr != nil && c.store.isHopeless(storeErr):
			c.storeLost = &result.Outcome{NotStored: v1alpha1.NotStoredUnavailable, Why: "the store does not answer: " + storeErr.Error()}
		default:
			pause(c.ctx, attempts)
		}
	}
}

func (c *collection) attempt(leftover result.Leftover) (podErr, storeErr error) {
	put := c.permit(http.MethodPut, leftover.Object)
	put.Size, put.SHA256, put.Quota = leftover.Size, leftover.SHA256, c.quota
	return c.move(c.ctx, "out",
		func(ctx context.Context) (io.ReadCloser, error) {
			if leftover.Data != nil {
				return io.NopCloser(bytes.NewReader(leftover.Data)), nil
			}
			return c.runner.do(ctx, http.MethodGet, wire.OutputPath(string(c.uid), leftover.Name), nil, 0)
		},
		func(ctx context.Context, content io.Reader) error { return closed(c.store.do(ctx, put, content)) })
}
