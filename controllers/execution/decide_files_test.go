package execution

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/manager/start"
	"github.com/toolcell/toolcell/internal/manager/transfer"
	"github.com/toolcell/toolcell/internal/protocol/permit"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// withUpload is a new execution, read whole, that has one upload.
func withUpload(t *testing.T) *snapshot {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	s := &snapshot{Snapshot: start.Snapshot{Now: now, Confirmed: true}, execution: &v1alpha1.ToolExecution{
		ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(now)},
		Spec: v1alpha1.ToolExecutionSpec{
			Sandbox: &v1alpha1.Sandbox{Image: "python", Command: []string{"python3"}},
			Call:    v1alpha1.Call{Files: []v1alpha1.InputFile{{Name: "in", Size: new(int64(5))}}},
		},
	}}
	call := &s.execution.Spec.Call
	s.Plan, _ = plan.For(s.execution, nil, nil)
	s.Plan.UseStore(call, nil)
	if s.job, s.Refusal = s.Plan.Job(call, nil); s.Refusal != nil {
		t.Fatal(s.Refusal)
	}
	s.setExecution(s.execution)
	return s
}

// committedWithUpload is that execution once its runner awaits the file.
func committedWithUpload(t *testing.T) *snapshot {
	s := withUpload(t)
	s.Pod = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "pod", Annotations: map[string]string{sandboxpod.ExecutionKey: "a"}}}
	s.execution.Status = result.Committed(s.status(), &v1alpha1.Receipt{PodName: "pod", RunnerInstance: "runner"}, s.Plan.Terms(), s.Now, s.Now)
	s.Link = link.View{Opened: s.Now, Connected: true, Instance: "runner", Job: link.JobView{Taken: true, Frames: []wire.Frame{{Delivery: wire.DeliveryAwaited}}}}
	s.setExecution(s.execution)
	return s
}

// summary tells what an action does about large files.
func summary(a action) string {
	var parts []string
	note := func(holds bool, format string, args ...any) {
		if holds {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	switch a := a.(type) {
	case finish:
		note(true, "finish %s", a.status.Reason)
		for _, f := range a.status.Files {
			note(true, "%s at %q", f.Name, f.URL)
		}
	case wait:
		note(true, "wait")
		note(a.outsideQueue, "outside the queue")
		note(a.until.IsZero(), "without an alarm")
		note(len(a.status.Uploads) > 0, "show URLs")
		if a.want != nil {
			note(a.want.Job.Cancel, "cancel %q", a.want.Job.Why.Cause)
		}
		if want := a.transfer; want != nil {
			note(want.Uploads != nil, "await uploads")
			note(want.Deliver != nil, "deliver to %s", want.Pod)
			note(want.Collect != nil, "collect %d from %s", len(want.Collect), want.Pod)
			note(want.LeavePod, "which has stopped")
		}
	default:
		note(true, "%T", a)
	}
	return strings.Join(parts, ", ")
}

type decisions map[string]struct {
	arrange func(*snapshot)
	want    string
}

func (cases decisions) check(t *testing.T, from func(*testing.T) *snapshot) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			s := from(t)
			c.arrange(s)
			if got := summary(decide(*s)); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestAnExecutionAwaitsItsUploadsOutsideTheQueue(t *testing.T) {
	asked := func(s *snapshot) {
		s.transfers.Uploads = transfer.Uploads{Awaited: true, Asked: true, URLs: []v1alpha1.Upload{{Name: "in"}}}
	}
	decisions{
		"it is new":                    {func(*snapshot) {}, "wait, outside the queue, await uploads"},
		"its call has not been read":   {func(s *snapshot) { s.job, s.Confirmed = nil, false }, "execution.confirm"},
		"the store has yet to answer":  {func(s *snapshot) { s.transfers.Uploads.Awaited = true }, "wait, outside the queue"},
		"the store lacks them":         {asked, "wait, outside the queue, show URLs"},
		"the cache has trimmed it":     {func(s *snapshot) { asked(s); trim(s) }, "wait, outside the queue, show URLs"},
		"its source is unfinished too": {func(s *snapshot) { asked(s); s.awaited = "source" }, "wait, outside the queue, show URLs"},
		"its time is up":               {func(s *snapshot) { asked(s); s.Now = s.Deadline() }, "finish UploadTimedOut"},
		"a late leader asks first":     {func(s *snapshot) { s.Now = s.Deadline() }, "wait, outside the queue, without an alarm, await uploads"},
		"it is cancelled":              {func(s *snapshot) { asked(s); s.execution.Spec.Cancel = true }, "finish Cancelled"},
		"the store is full":            {func(s *snapshot) { s.transfers.Uploads.Failure = plan.Fail(v1alpha1.ReasonStoreFull, "full") }, "finish StoreFull"},
	}.check(t, withUpload)

	s := withUpload(t)
	if s.transfers.Uploads.Complete = true; strings.Contains(summary(decide(*s)), "outside the queue") {
		t.Errorf("with its uploads, it gets %s", summary(decide(*s)))
	}
}

func trim(s *snapshot) {
	s.execution.Spec.Call.Stdin = new(strings.Repeat("x", smallExecutionBytes))
	s.setExecution(Trim(s.execution))
	s.trimmed, s.job = true, nil
}

func addFrames(s *snapshot, frames ...wire.Frame) {
	s.Link.Job.Frames = append(s.Link.Job.Frames, frames...)
}

func TestStoredFilesAreDeliveredWhileTheRunnerAwaitsThem(t *testing.T) {
	done := wire.Frame{Delivery: wire.DeliveryDone}
	givenUp := func(s *snapshot) {
		s.transfers = transfer.View{Delivering: true, Undelivered: wire.Stop{Cause: wire.NoStore}}
	}
	decisions{
		"the runner awaits them":            {func(*snapshot) {}, "wait, deliver to pod"},
		"the runner has not asked yet":      {func(s *snapshot) { s.Link.Job.Frames = nil }, "wait"},
		"they are on their way":             {func(s *snapshot) { s.transfers.Delivering, s.job = true, nil }, "wait"},
		"an earlier leader brought them":    {func(s *snapshot) { addFrames(s, done); s.job = nil }, "wait"},
		"the execution is cancelled":        {func(s *snapshot) { s.execution.Spec.Cancel = true }, `wait, cancel ""`},
		"their source is gone":              {func(s *snapshot) { s.job = nil }, `wait, cancel "fileGone"`},
		"the delivery is given up":          {givenUp, `wait, cancel "noStore"`},
		"it is given up, though they came":  {func(s *snapshot) { givenUp(s); addFrames(s, done) }, "wait"},
		"it is given up, and nobody knows":  {func(s *snapshot) { givenUp(s); s.Link.Connected = false }, "wait"},
		"they take longer than the timeout": {func(s *snapshot) { s.Now = s.Now.Add(5 * time.Minute); s.Link.Job.LogAsked = s.Link.Opened }, "wait, deliver to pod"},
		"the runner never gives them up":    {func(s *snapshot) { s.Now = s.Now.Add(7 * time.Minute); s.Link.Job.LogAsked = s.Link.Opened }, "finish TimedOut"},
	}.check(t, committedWithUpload)
}

func TestAResultWaitsUntilWhatItCannotHoldIsCollected(t *testing.T) {
	decisions{
		"a file is left in the Pod": {func(*snapshot) {}, "wait, without an alarm, collect 1 from pod"},
		"the Pod is gone":           {func(s *snapshot) { s.Pod = nil }, "wait, without an alarm, collect 1 from pod, which has stopped"},
		"the runner is another":     {func(s *snapshot) { s.Link.Restarted = true }, "wait, without an alarm, collect 1 from pod, which has stopped"},
		"the file is stored": {func(s *snapshot) {
			s.transfers.Collected = map[string]result.Outcome{permit.Output("out"): {URL: "/out"}}
		},
			`finish Completed, out at "/out"`},
		"the plan has no store": {func(s *snapshot) { s.Plan.Store = nil }, `finish Completed, out at ""`},
		"nothing is left":       {func(s *snapshot) { s.Link.Job.Frames = nil }, "finish Completed"},
	}.check(t, func(t *testing.T) *snapshot {
		s := committedWithUpload(t)
		s.Link.Job.End = &wire.End{Started: true}
		addFrames(s, wire.Frame{File: &wire.File{Name: "out", Size: 5 << 20, SHA256: wire.Sum(nil)}}, wire.Frame{End: s.Link.Job.End})
		return s
	})
}
