package link

import (
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// Want is what a caller asks of a link. Its fields add to what was asked before; none can be withdrawn.
type Want struct {
	// Instance is the runner that was committed to. Without it, a link takes the first that answers.
	Instance string
	// Seal is sent until the runner has begun the check.
	Seal *wire.SealOrder
	// Prestart is sent until the runner has had it. For a tool with a network, that begins once the Pod is sealed.
	Prestart *wire.Prestart
	// Renewal is sent until the runner's session has it. Unlike the rest, it replaces the one before.
	Renewal *wire.Renewal
	// Job is ignored unless it has an ID.
	Job JobWant
}

// JobWant is what a caller asks for one job. A link keeps the frames of the jobs that it was asked about, and no others.
type JobWant struct {
	ID string
	// Offer is sent until the runner has answered it.
	Offer *wire.Job
	// Cancel is sent until the job has ended, with Why if that is not a plain cancellation.
	Cancel bool
	Why    wire.Stop
	// ReadLog has the container log read, once for each occasion.
	ReadLog LogOccasion
	// Changed, if the first want for the job has it, is called for the job's frames in place of the link's own function.
	Changed func()
}

// LogOccasion is a reason to read the log though no frame is known to be missing. A later one covers those before it.
type LogOccasion int

const (
	// RunnerOverdue is when the result should have come. It may be in the log, behind an attach that cannot be made.
	RunnerOverdue LogOccasion = iota + 1
	// ContainerStopped is when the log is all that is left.
	ContainerStopped
)

// View is what a link knows at one moment. The zero View is that of a Pod without a link.
type View struct {
	Opened time.Time
	// Connected says that the runner has answered on the current attach.
	Connected bool
	// Responsive says that it is connected, and is not late with a heartbeat. Otherwise UnresponsiveSince is set.
	Responsive        bool
	UnresponsiveSince time.Time
	// Problem is why it is not responsive, if that is known.
	Problem string
	// AwaitsPing says that nothing has come from the runner since Ping was called.
	AwaitsPing bool

	Instance string
	// Restarted says that another instance has answered in this Pod, so the first is dead.
	Restarted bool
	// PodGone says that the Pod does not exist any more.
	PodGone bool
	// Used says that the runner has had a job or a cancellation, of any ID.
	Used bool
	// Seal is the runner's last word on its network. UnsealedSince is when that was first anything but sealed.
	Seal          wire.Seal
	UnsealedSince time.Time
	// Prestart is the runner's last word on a tool that it starts ahead of the job. It is nil until that is ordered.
	Prestart *wire.Readiness

	// Session is the runner's last word on its session, if it has one, and Renewal the last that was wanted for it.
	Session *wire.SessionState
	Renewal *wire.Renewal
	// Strays are the calls that the runner holds, and that this link has neither been asked about nor released.
	Strays []wire.JobState

	// Job is the one that the caller asked about.
	Job JobView
}

// JobView is what a link knows of one job.
type JobView struct {
	// Offered is when the link was given the job, and Cancelled when it was told to cancel.
	Offered, Cancelled time.Time
	CancelledFor       wire.Stop
	// Taken says that the runner has had the job or its cancellation.
	Taken bool
	// InDoubt says that it may have had them unseen, and will be asked once the job is wanted.
	InDoubt bool
	// Released says that another manager has finished with the job, so that its execution is not as it was last seen.
	Released bool
	// Busy says that the runner declined the job for another, so it has not run there and never will.
	Busy bool
	// Frames are the job's frames, each once and in no order. They must not be modified.
	Frames []wire.Frame
	// Behind says that frames are known to be missing, and are being looked for.
	Behind bool
	// End is set once the frames before it are here too, or are lost for good.
	End *wire.End
	// LogAsked is when ReadLog was first set. LogRead is the last occasion for which the log was read, or given up on.
	LogAsked time.Time
	LogRead  LogOccasion
}
