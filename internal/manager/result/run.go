package result

import (
	"cmp"
	"fmt"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/schema"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// maxLiveBytes and maxTailBytes bound each stream while the tool runs, since every update rewrites the whole object in etcd.
const maxLiveBytes, maxTailBytes = 64 << 10, 16 << 10

// Run is a committed execution and the frames that its runner has sent.
type Run struct {
	Execution *v1alpha1.ToolExecution
	Plan      *plan.Plan
	Frames    []wire.Frame
}

// Interruption is an end that the runner could not report.
type Interruption struct {
	plan.Failure
	ExitCode *int32
	// Cause, if set, is the failure without its advice to a caller. A session's status has that.
	Cause string
	// EndsSession says that the Pod is of no more use to anyone.
	EndsSession bool
}

// Progress is the status of a running tool, with the beginning of its output and the most recent of the rest. The final
// head is at least as long as that beginning.
func (r Run) Progress() Status {
	s, o, room := r.Execution.Status, r.streamsAndFiles(wire.End{}), budget(r.Execution)
	if len(r.Plan.OutputSchema) > 0 {
		o.stdout = stream{} // An answer is shown whole or not at all.
	}
	if activity := r.activity(); activity != s.Message && s.StartTime != nil {
		s = describe(s, s.Phase, s.Reason, activity, metav1.ConditionTrue, s.StartTime.Time)
	}
	stored := &r.Execution.Status
	live := func(s stream, n int) kept { return show(trimEnd(s.head[:min(len(s.head), n)])) }
	// A quarter is what the head of a stream is sure to get: half of the stream's half. The streams are sure of
	// half of the room, and a byte takes at most 8 to encode.
	sure := min(int(r.Plan.Shape.Limits.OutputBytes/4), room/2/8/4)
	if r.Plan.Kernel != nil {
		sure /= 2 // Displays may take the other half.
	}
	largestFitting(min(sure, maxLiveBytes), func(n int) bool {
		stdout, stderr := live(o.stdout, n), live(o.stderr, n)
		setStreams(&s, stdout, stderr)
		// A new leader may know less than the one before it has shown.
		s.StdoutTail = cmp.Or(o.stdout.recentAfter(stdout.size, min(n, maxTailBytes)), stored.StdoutTail)
		s.StderrTail = cmp.Or(o.stderr.recentAfter(stderr.size, min(n, maxTailBytes)), stored.StderrTail)
		return plan.EncodedSize(s) <= room
	})
	return s
}

// Ended is the final status of a job that the runner saw to its end.
func (r Run) Ended(end wire.End, now time.Time) Status {
	failure := r.failure(end)
	noted := func(s Status) Status {
		if r.Plan.Session == nil {
			return s
		}
		// No session outlasts an open network.
		return noteLostState(s, end.KernelLost, end.SessionEnded || (end.Cause == wire.Unsealed && end.Started))
	}
	if !end.Started {
		return noted(NeverRan(r.Execution.Status, *failure, now))
	}
	s := r.Execution.Status
	s.ExitCode = &end.ExitCode
	s.Usage = &v1alpha1.Usage{DurationMillis: end.DurationMillis, CPUMillis: end.CPUMillis, PeakMemoryBytes: end.PeakMemoryBytes}
	switch {
	case failure != nil:
		return r.fill(noted(failed(s, *failure, metav1.ConditionTrue, now)), r.output(end))
	case len(r.Plan.OutputSchema) > 0:
		return noted(r.answered(s, r.output(end), now))
	}
	return r.fill(noted(completed(s, now)), r.output(end))
}

// answered finishes a tool that exited well, and owes one JSON value that fits its schema.
func (r Run) answered(s Status, o output, now time.Time) Status {
	limit := r.Plan.Shape.SpelledLimits().Output
	tooLarge := plan.Fail(v1alpha1.ReasonOutputTooLarge, "the answer has %d bytes, and limits.output is %s; ask for less", o.stdout.total, limit)
	if o.stdout.total <= v1alpha1.MaxOutputBytes {
		tooLarge.Message += ", or raise it"
	}
	if o.stdout.total <= r.Plan.Shape.Limits.OutputBytes {
		if int64(len(o.stdout.head)) < o.stdout.total {
			o.stdout = stream{total: o.stdout.total}
			return r.fill(failed(s, *plan.Fail(v1alpha1.ReasonInvalidOutput, "part of the answer was lost before the manager read it, "+
				"with its Pod or as the container log was rotated; keep the kubelet's containerLogMaxSize at 10Mi or more"), metav1.ConditionTrue, now), o)
		}
		if err := schema.Check(r.Plan.OutputSchema, o.stdout.head); err != nil {
			return r.fill(failed(s, *plan.Fail(v1alpha1.ReasonInvalidOutput, "the tool's stdout %v", err), metav1.ConditionTrue, now), o)
		}
		o.answer = true
		if whole := r.fill(completed(s, now), o); !*whole.StdoutTruncated && plan.EncodedSize(whole) <= budget(r.Execution) {
			return whole
		}
		tooLarge.Message = fmt.Sprintf("the answer has %d bytes, and once escaped it does not fit the 1.5 MiB that Kubernetes stores; ask for less", o.stdout.total)
	}
	o.stdout, o.answer = stream{total: o.stdout.total}, false
	return r.fill(failed(s, *tooLarge, metav1.ConditionTrue, now), o)
}

// Interrupted is the final status of a job that has no end frame.
func (r Run) Interrupted(why Interruption, now time.Time) Status {
	s, started := r.Execution.Status, metav1.ConditionTrue
	if why.Reason == v1alpha1.ReasonLost || len(r.Frames) == 0 {
		started = metav1.ConditionUnknown
	}
	s.ExitCode = why.ExitCode
	if why.Reason == v1alpha1.ReasonOutOfMemory && started == metav1.ConditionTrue {
		s.Usage = r.usageAtTheLimit()
	}
	s = failed(s, why.Failure, started, now)
	if r.Plan.Session != nil {
		s = noteLostState(s, "", why.EndsSession)
	}
	return r.fill(s, r.output(wire.End{}))
}

// usageAtTheLimit is what the runner last reported before it was killed for memory, together with the tool.
func (r Run) usageAtTheLimit() *v1alpha1.Usage {
	usage := &v1alpha1.Usage{PeakMemoryBytes: r.Plan.Shape.Limits.MemoryBytes, Incomplete: true}
	for _, frame := range r.Frames {
		if u := frame.Usage; u != nil {
			usage.DurationMillis, usage.CPUMillis = max(usage.DurationMillis, u.DurationMillis), max(usage.CPUMillis, u.CPUMillis)
		}
	}
	return usage
}

func (r Run) output(end wire.End) output {
	o := r.streamsAndFiles(end)
	if r.Plan.Kernel != nil {
		o.cell = gatherCell(r.Frames, end)
	}
	return o
}

// streamsAndFiles also draws on the live output in status, which is all that a new leader has of a Pod that is gone.
func (r Run) streamsAndFiles(end wire.End) output {
	maxFiles := wire.MaxFiles
	if r.Plan.Store == nil {
		maxFiles = wire.MaxFilesWithoutStore
	}
	o := gather(r.Frames, end, maxFiles)
	for s, stored := range map[*stream][]byte{&o.stdout: r.Execution.Status.ExactStdout(), &o.stderr: r.Execution.Status.ExactStderr()} {
		if len(stored) > len(s.head) {
			s.head, s.total = stored, max(s.total, int64(len(stored)))
			if int64(len(stored)) == s.total {
				s.tail = stored
			} else if overlap := int64(len(s.head)+len(s.tail)) - s.total; overlap > 0 {
				s.tail = s.tail[overlap:]
			}
		}
	}
	return o
}

// fill leaves room for what WithOutcomes will add.
func (r Run) fill(s Status, o output) Status {
	s = explainGuards(addEgress(s, r.Frames), r.Plan, o)
	limit, room := int(r.Plan.Shape.Limits.OutputBytes), budget(r.Execution)
	filled := o.fill(s, limit, room)
	if reserve := (len(filled.Files)+4)*urlBytes + notesBytes; lacksOutput(filled) && plan.EncodedSize(filled)+reserve > room {
		return o.fill(s, limit, max(room-reserve, 0))
	}
	return filled
}

// failure is nil for a tool that ran and exited well.
func (r Run) failure(end wire.End) *plan.Failure {
	why := wire.Stop{Cause: end.Cause, Detail: end.Detail}
	if end.SessionEnded && r.Plan.Session != nil && r.Execution.Spec.SessionRef != nil && ((end.Cause != wire.Unsealed && end.Cause != wire.OutOfDisk) || !end.Started) {
		ended := *SessionFailure(r.Plan, why)
		ended.Message += "; its state is gone"
		return CallAfterEnd(r.Execution.Spec.SessionRef.Name, ended)
	}
	if failure := setupFailure(r.Plan, why); failure != nil {
		return failure
	}
	switch {
	case end.Cause == wire.NotWaiting:
		return PrestartFailure(r.Plan, wire.Readiness{Stop: why})
	case end.Cause == wire.Cancelled:
		return Cancelled()
	case end.OOMKills > 0:
		return OutOfMemory(r.Plan)
	case end.Cause == wire.TimedOut:
		return TimedOut(r.Plan)
	case end.Signal != 0:
		return plan.Fail(v1alpha1.ReasonKilled, "the tool was ended by signal %d (%v), which Toolcell did not send", end.Signal, syscall.Signal(end.Signal))
	case end.ExitCode != 0:
		return plan.Fail(v1alpha1.ReasonNonZeroExit, "the tool exited with code %d", end.ExitCode)
	case !end.Started:
		return plan.Fail(v1alpha1.ReasonPodRejected, "the runner declined the job: %s %s", end.Cause, end.Detail)
	}
	return nil
}

// setupFailure describes what the runner could not set up for a tool. It is nil for any other cause.
func setupFailure(p *plan.Plan, why wire.Stop) *plan.Failure {
	switch why.Cause {
	case wire.BadCommand:
		return plan.Fail(v1alpha1.ReasonCommandNotFound, "%s; set command to a program that image %s has", why.Detail, p.Shape.Image)
	case wire.BadFiles:
		return plan.Fail(v1alpha1.ReasonInvalidInput, "the call's files could not be put in place: %s; check files, filesFrom and limits.%s", why.Detail, workLimit(p))
	case wire.BadFolder:
		return plan.Fail(v1alpha1.ReasonInvalidInput, "spec.call.workingDir: %s", why.Detail)
	case wire.GuardFailed:
		return plan.Fail(v1alpha1.ReasonPodRejected, "the runner could not confine the tool: %s; check the runtime class and the seccomp profile", why.Detail)
	case wire.Unsealed, wire.NoProxy:
		return NetworkFailure(why)
	case wire.OutOfDisk:
		return OutOfDisk(p)
	}
	return DeliveryFailure(why)
}

// workLimit names the limit that is the size of /work.
func workLimit(p *plan.Plan) string {
	if p.Shape.Limits.DiskBytes > 0 {
		return "disk"
	}
	return "scratch"
}

// Cancelled describes an execution that was cancelled or deleted.
func Cancelled() *plan.Failure {
	return plan.Fail(v1alpha1.ReasonCancelled, "the execution was cancelled")
}

// OutOfMemory describes a tool that the kernel killed, in whole or in part.
func OutOfMemory(p *plan.Plan) *plan.Failure {
	return plan.Fail(v1alpha1.ReasonOutOfMemory, "the tool used more than its %s of memory, scratch files included; raise limits.memory",
		p.Shape.SpelledLimits().Memory)
}

// TimedOut describes a tool that ran for too long.
func TimedOut(p *plan.Plan) *plan.Failure {
	return plan.Fail(v1alpha1.ReasonTimedOut, "the tool ran for more than %d s; raise timeoutSeconds", p.TimeoutSeconds)
}
