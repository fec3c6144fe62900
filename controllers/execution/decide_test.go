package execution

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/manager/start"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// Each case waits with an alarm set for its deadline, and ends when the alarm rings.
func TestTimers(t *testing.T) {
	began := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	const timeout, startTimeout = 30 * time.Second, 300*time.Second + start.Rounding
	const overdue = runnerOverdueGrace + logGrace
	commit := func(o *snapshot) {
		o.execution.Status = result.Committed(o.status(), &v1alpha1.Receipt{RunnerInstance: "runner"}, o.Plan.Terms(), began, began)
		o.Link = link.View{Opened: began, Instance: "runner", Job: link.JobView{Offered: began}}
	}
	for _, c := range []struct {
		name    string
		arrange func(*snapshot)
		after   time.Duration
		reason  v1alpha1.Reason
		says    string
		started metav1.ConditionStatus
	}{
		{"a node that stopped answering loses the call", commit,
			timeout + overdue, v1alpha1.ReasonLost, "node worker stopped answering", metav1.ConditionUnknown},
		{"a new leader first listens for the runner", func(o *snapshot) { commit(o); o.Link.Opened = began.Add(time.Hour) },
			time.Hour + overdue, v1alpha1.ReasonLost, "stopped answering", metav1.ConditionUnknown},
		{"a runner that took the job and never ends it times out", func(o *snapshot) {
			commit(o)
			o.Link.Connected, o.Link.Job.Taken = true, true
			o.Link.Job.Frames = []wire.Frame{{Output: &wire.Output{Stream: wire.Stdout, Data: []byte("so far")}}}
		}, timeout + overdue, v1alpha1.ReasonTimedOut, "timeoutSeconds", metav1.ConditionTrue},
		{"a cancel with no answer does not wait for the timeout", func(o *snapshot) {
			commit(o)
			o.execution.Spec.Cancel, o.Link.Job.Cancelled = true, began.Add(time.Second)
		},
			time.Second + overdue, v1alpha1.ReasonCancelled, "cancel", metav1.ConditionUnknown},
		{"a slow Pod times out", func(*snapshot) {},
			startTimeout, v1alpha1.ReasonStartTimedOut, "waiting for Pod", metav1.ConditionFalse},
		{"the start timeout keeps the scheduler's reason", func(o *snapshot) {
			o.Pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "Insufficient memory"}}
		}, startTimeout, v1alpha1.ReasonUnschedulable, "Insufficient memory", metav1.ConditionFalse},
		{"the start timeout keeps the quota's reason", func(o *snapshot) {
			o.Pod, o.Place.Refusal = nil, plan.Fail(v1alpha1.ReasonQuotaExceeded, "ResourceQuota tight")
		}, startTimeout, v1alpha1.ReasonQuotaExceeded, "ResourceQuota tight", metav1.ConditionFalse},
		{"the queue timeout says what was awaited", func(o *snapshot) { o.Pod, o.awaited, o.execution.Status.AdmissionTime = nil, "step1", nil },
			time.Hour + start.Rounding, v1alpha1.ReasonQueueTimedOut, "step1", metav1.ConditionFalse},
	} {
		t.Run(c.name, func(t *testing.T) {
			pod := &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{sandboxpod.Label: sandboxpod.Closed}, Annotations: map[string]string{sandboxpod.ExecutionKey: "a"}},
				Spec:       corev1.PodSpec{NodeName: "worker"},
			}
			o := &snapshot{Snapshot: start.Snapshot{Confirmed: true, Pod: pod}, execution: &v1alpha1.ToolExecution{
				ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(began)},
				Spec:       v1alpha1.ToolExecutionSpec{Sandbox: &v1alpha1.Sandbox{Image: "python", Command: []string{"python3"}}},
				Status:     v1alpha1.ToolExecutionStatus{AdmissionTime: new(metav1.NewTime(began))},
			}}
			if o.Plan, o.Refusal = plan.For(o.execution, nil, nil); o.Refusal != nil {
				t.Fatal(o.Refusal)
			}
			c.arrange(o)
			o.setExecution(o.execution)

			deadline := began.Add(c.after)
			if o.committed() {
				o.Now = deadline.Add(-logGrace)
				if waiting, ok := decide(*o).(wait); !ok || waiting.want.Job.ReadLog != link.RunnerOverdue {
					t.Fatalf("the log is not asked for: %+v", waiting)
				}
				o.Link.Job.LogAsked = o.Now
			}
			o.Now = deadline.Add(-time.Millisecond)
			early := decide(*o)
			waiting, ok := early.(wait)
			if !ok || !waiting.until.Equal(deadline) {
				t.Fatalf("just before %v, got %+v", deadline, early)
			}
			o.execution.Status, o.Now = waiting.status, deadline
			o.setExecution(o.execution)

			due := decide(*o)
			ended, ok := due.(finish)
			if s := ended.status; !ok || s.Reason != c.reason || !strings.Contains(s.Message, c.says) ||
				!meta.IsStatusConditionPresentAndEqual(s.Conditions, v1alpha1.ConditionStarted, c.started) {
				t.Errorf("want %s saying %q with Started=%s, got %+v", c.reason, c.says, c.started, due)
			}
		})
	}
}
