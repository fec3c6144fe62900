package execution

import (
	"maps"
	"time"

	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/manager/transfer"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// awaitsUploads is false for an execution that has left the queue, which it did only once it had them.
func (s snapshot) awaitsUploads() bool {
	return s.Plan != nil && plan.CountUploads(&s.execution.Spec.Call) > 0 && !s.transfers.Uploads.Complete &&
		s.Admitted == nil && (s.Pod == nil || s.inSession())
}

// awaitUploads holds neither a Pod nor a place in the queue.
func awaitUploads(s snapshot) action {
	waiting := wait{status: s.execution.Status, until: s.Deadline(), outsideQueue: true}
	switch uploads := s.transfers.Uploads; {
	case uploads.Failure != nil:
		return neverRan(s, uploads.Failure)
	case !uploads.Awaited && s.job == nil:
		// No URL is signed for a call that has not been read whole, and held to the limits.
		return confirm{}
	case !uploads.Awaited:
		waiting.transfer = &transfer.Want{Uploads: s.execution, Limits: *s.Plan.Store}
	case !uploads.Asked:
		// They may have come under an earlier leader, or the store may have no room for them.
	case s.Reached(s.Deadline()):
		return neverRan(s, result.UploadTimedOut(&s.execution.Spec.Call, uploads.Arrived))
	default:
		waiting.status = result.AwaitingUploads(s.status(), uploads.URLs, s.Now)
	}
	if s.Reached(waiting.until) {
		waiting.until = time.Time{} // The store's first answer wakes it.
	}
	return waiting
}

func (s snapshot) run() result.Run {
	return result.Run{Execution: s.execution, Plan: s.Plan, Frames: s.Link.Job.Frames}
}

// needsDelivery says that the runner waits for stored files, and that this leader is not bringing them.
func (s snapshot) needsDelivery() bool {
	job := s.Link.Job
	return job.End == nil && job.Cancelled.IsZero() && !s.transfers.Delivering && s.run().Delivery() == wire.DeliveryAwaited
}

// surelyAwaitsFiles is false while the link may not have heard that the last file came, and that the tool runs.
func (s snapshot) surelyAwaitsFiles() bool {
	return s.Link.Connected && !s.Link.Job.Behind && s.run().Delivery() == wire.DeliveryAwaited
}

// finishOnceCollected stores the result of a job that has ended, after whatever its status cannot hold.
func finishOnceCollected(s snapshot, end wire.End) action {
	collected := s.transfers.Collected
	if s.transfers.Collecting && collected == nil {
		return awaitCollection(s, end, nil) // A large status is costly to make, so none is made meanwhile.
	}
	status := s.run().Ended(end, s.Now)
	leftovers, outcomes := s.run().Leftovers(status, end)
	if len(leftovers) > 0 && collected == nil {
		return awaitCollection(s, end, leftovers)
	}
	maps.Copy(outcomes, collected)
	return finish{result.WithOutcomes(status, end, outcomes)}
}

// awaitCollection starts one if there are leftovers. It bounds its own time, and wakes the execution when it is over.
func awaitCollection(s snapshot, end wire.End, leftovers []result.Leftover) action {
	waiting := keepWaiting(s, s.run(), link.JobWant{}, time.Time{})
	waiting.transfer = &transfer.Want{
		Collect: leftovers, Limits: *s.Plan.Store, Pod: s.status().Receipt.PodName,
		// A cancellation that stopped the tool keeps its output. One that came later can only mean the collection.
		LeavePod: s.Pod == nil || s.Link.Restarted || sandboxpod.Stopped(s.Pod, s.Plan) != nil || (s.cancelled() && end.Cause != wire.Cancelled),
	}
	if s.Pod == nil {
		waiting.want = nil
	}
	return waiting
}
