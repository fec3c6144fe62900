package result

import (
	"cmp"
	"slices"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// AwaitingUploads is the status of an execution whose caller has yet to send files. Any later status drops the URLs.
func AwaitingUploads(s Status, urls []v1alpha1.Upload, now time.Time) Status {
	s = Queued(s, "waiting for its uploads; PUT each file to its URL in status.uploads", now)
	s.Uploads = urls
	return s
}

// UploadTimedOut describes an execution of whose uploads only so many came.
func UploadTimedOut(call *v1alpha1.Call, arrived int) *plan.Failure {
	return plan.Fail(v1alpha1.ReasonUploadTimedOut, "only %d of its %d uploads had come after %v; create another execution, "+
		"and PUT each file to its URL in status.uploads sooner, or raise queueTimeoutSeconds", arrived, plan.CountUploads(call), plan.QueueTimeout(call))
}

// DeliveryFailure describes stored files that did not reach their Pod. It is nil for any other cause.
func DeliveryFailure(why wire.Stop) *plan.Failure {
	switch why.Cause {
	case wire.FileGone:
		return plan.Fail(v1alpha1.ReasonFileGone, "a file is gone: %s; its execution was deleted, or the store's volume was lost, "+
			"so send or make it again", why.Detail)
	case wire.NoStore:
		return plan.Fail(v1alpha1.ReasonStoreUnavailable, "large files need the store, and it does not answer: %s; check Deployment toolcell-store", why.Detail)
	case wire.NotDelivered:
		return plan.Fail(v1alpha1.ReasonStartTimedOut, "its stored files did not reach the Pod: %s",
			cmp.Or(why.Detail, "they took too long; raise startTimeoutSeconds"))
	}
	return nil
}

// Delivery is the furthest stage that the frames tell of. It is empty for a job without stored files.
func (r Run) Delivery() (stage wire.Delivery) {
	for _, f := range r.Frames {
		if stage != wire.DeliveryDone {
			stage = cmp.Or(f.Delivery, stage)
		}
	}
	return stage
}

// activity says what a job that has no result yet is doing.
func (r Run) activity() string {
	switch {
	case slices.ContainsFunc(r.Frames, func(f wire.Frame) bool { return f.End != nil }):
		return "the tool has ended, and its output is being collected"
	case r.Delivery() == wire.DeliveryAwaited:
		return "its stored files are on their way to the Pod"
	}
	return runningMessage
}

// OutOfDisk describes a tool that wrote too much to /work.
func OutOfDisk(p *plan.Plan) *plan.Failure {
	return plan.Fail(v1alpha1.ReasonOutOfDisk, "/work came to hold more than its %s; write less, or raise limits.disk", p.Shape.SpelledLimits().Disk)
}
