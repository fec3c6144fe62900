package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/toolcell/toolcell/internal/protocol/permit"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// deliver brings a job's stored files to its runner, which says in its own frames what has come of them.
func (e *execution) deliver(pod string, job *wire.Job) {
	runner := e.connect(e.podCtx, pod)
	defer runner.close()
	for attempts := 0; ; attempts++ {
		name, storeErr, podErr := e.deliverRest(runner, job)
		var why wire.Stop
		switch {
		case storeErr == nil && podErr == nil:
			e.config.Meter.Transferred("in", true)
			return
		case errors.Is(podErr, errNothingThere) || runner.ctx.Err() != nil:
			return // The job has its files, or has ended without them.
		case refusalCode(storeErr) == permit.Gone:
			why = wire.Stop{Cause: wire.FileGone, Detail: fmt.Sprintf("the store no longer has %q", name)}
		case storeErr != nil && e.store.isHopeless(storeErr):
			why = wire.Stop{Cause: wire.NoStore, Detail: storeErr.Error()}
		case podErr != nil && runner.isHopeless(podErr):
			why = wire.Stop{Cause: wire.NotDelivered, Detail: podErr.Error()}
		default:
			pause(runner.ctx, attempts)
			continue
		}
		e.config.Meter.Transferred("in", false)
		e.update(func(v *View) { v.Undelivered = why })
		return
	}
}

// deliverRest goes on from the file that the runner has come to. With an error, it names the file that it was moving.
func (e *execution) deliverRest(runner *runner, job *wire.Job) (name string, storeErr, podErr error) {
	next, err := runner.awaited(string(e.uid))
	if err != nil {
		return "", nil, err
	}
	for i, f := range job.Files {
		if i < next || f.Stored == nil {
			continue
		}
		// Whatever the job says, only its own namespace is read.
		get := e.permit(http.MethodGet, f.Stored.Object)
		get.Execution = cmp.Or(f.Stored.Execution, get.Execution)
		storeErr, podErr = e.move(runner.ctx, "in",
			func(ctx context.Context) (io.ReadCloser, error) { return e.store.do(ctx, get, nil) },
			func(ctx context.Context, content io.Reader) error {
				return closed(runner.do(ctx, http.MethodPut, wire.InputPath(string(e.uid), i), content, f.Size))
			})
		if storeErr != nil || podErr != nil {
			return f.Name, storeErr, podErr
		}
		runner.succeeded()
	}
	return "", nil, nil
}

func (r *runner) awaited(jobID string) (index int, _ error) {
	ctx, cancel := context.WithTimeoutCause(r.ctx, stallTimeout, errStalled)
	defer cancel()
	body, err := r.do(ctx, http.MethodGet, wire.AwaitedPath(jobID), nil, 0)
	if err != nil {
		return 0, err
	}
	defer body.Close()
	_, err = fmt.Fscan(io.LimitReader(body, 20), &index)
	return index, err
}

// closed is for a request whose success has nothing to say.
func closed(body io.ReadCloser, err error) error {
	if err != nil {
		return err
	}
	return body.Close()
}
