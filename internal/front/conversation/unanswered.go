package conversation

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// unansweredPrefix and an execution's name make an annotation of a session. It marks a cell whose result no model has got.
const unansweredPrefix = "unanswered.toolcell.dev/"

// runWatchingKernel makes a call, and tells of a kernel that an earlier, unanswered cell has cost. Only that cell's own
// result says so. Each cell is marked on its session before it is sent, because the process that sends it may die.
func (h Handles) runWatchingKernel(ctx context.Context, tool *v1alpha1.Tool, session *client.Session, call client.Call) (Outcome, error) {
	if tool.Spec.Kernel == nil {
		result, err := session.Run(ctx, call)
		return Outcome{Result: result}, err
	}
	call.Name = strings.Trim(fmt.Sprintf("%.40s", tool.Name), ".-") + "-" + strings.ToLower(rand.Text()[:10])
	own := unansweredPrefix + call.Name
	marked, err := session.Annotate(ctx, map[string]*string{own: new("")})
	if err != nil {
		return Outcome{}, err
	}
	result, err := session.Run(ctx, call)
	if err != nil || result.Status.Reason == v1alpha1.ReasonCancelled {
		return Outcome{Result: result}, err
	}

	outcome, settled := Outcome{Result: result}, map[string]*string{own: nil}
	for key := range marked.Annotations {
		cell, isMark := strings.CutPrefix(key, unansweredPrefix)
		// The first call that does run is the one that meets what is missing.
		if !isMark || key == own || result.SafeToRetry() {
			continue
		}
		restarted, known := h.costTheKernel(ctx, cell)
		if known {
			settled[key] = nil
		}
		if restarted {
			outcome.Notice = kernelNotice
		}
	}
	_, _ = session.Annotate(ctx, settled) // A mark that stays is looked at again, and at worst a loss is told twice.
	return outcome, nil
}

// costTheKernel says whether a cell's result tells of a restart. That is not known yet of a parallel call that still runs.
func (h Handles) costTheKernel(ctx context.Context, execution string) (restarted, known bool) {
	ctx, cancel := context.WithTimeout(ctx, cancelTimeout)
	defer cancel()
	result, err := h.Client.Get(ctx, execution)
	if err == nil && result.Spec.Cancel && !result.Status.Finished() {
		result, err = h.Client.Wait(ctx, execution)
	}
	if err != nil {
		return false, apierrors.IsNotFound(err)
	}
	return result.Status.KernelRestarted, result.Status.Finished()
}
