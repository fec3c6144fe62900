package controllers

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
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// Each case waits with an alarm set for its deadline, and ends when the alarm rings.
func TestTimers(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	const timeout, startTimeout = 30 * time.Second, 300*time.Second + rounding
	commit := func(o *observed) {
		o.execution.Status = result.Committed(*o.status(), &v1alpha1.Receipt{RunnerInstance: "runner"}, o.plan.Terms(), start, start)
		o.view = link.View{Opened: start, Offered: start, Instance: "runner"}
	}
	for _, c := range []struct {
		name    string
		arrange func(*observed)
		after   time.Duration
		reason  v1alpha1.Reason
		says    string
		started metav1.ConditionStatus
	}{
		{"a node that stopped answering loses the call", commit,
			timeout + silence, v1alpha1.ReasonLost, "node worker stopped answering", metav1.ConditionUnknown},
		{"a new leader first listens for the runner", func(o *observed) { commit(o); o.view.Opened = start.Add(time.Hour) },
			time.Hour + silence, v1alpha1.ReasonLost, "stopped answering", metav1.ConditionUnknown},
		{"a runner that took the job and never ends it times out", func(o *observed) {
			commit(o)
			o.view.Connected, o.view.Taken = true, true
			o.view.Frames = []wire.Frame{{Output: &wire.Output{Stream: wire.Stdout, Data: []byte("so far")}}}
		}, timeout + silence, v1alpha1.ReasonTimedOut, "timeoutSeconds", metav1.ConditionTrue},
		{"a cancel with no answer does not wait for the timeout", func(o *observed) { commit(o); o.execution.Spec.Cancel, o.view.Cancelled = true, start.Add(time.Second) },
			time.Second + silence, v1alpha1.ReasonCancelled, "cancel", metav1.ConditionUnknown},
		{"a slow Pod times out", func(*observed) {},
			startTimeout, v1alpha1.ReasonStartTimedOut, "waiting for Pod", metav1.ConditionFalse},
		{"the start timeout keeps the scheduler's reason", func(o *observed) {
			o.pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "Insufficient memory"}}
		}, startTimeout, v1alpha1.ReasonUnschedulable, "Insufficient memory", metav1.ConditionFalse},
		{"the start timeout keeps the quota's reason", func(o *observed) {
			o.pod, o.obstacle = nil, sandboxpod.Waiting(v1alpha1.ReasonQuotaExceeded, "ResourceQuota tight")
		}, startTimeout, v1alpha1.ReasonQuotaExceeded, "ResourceQuota tight", metav1.ConditionFalse},
		{"the queue timeout says what was awaited", func(o *observed) { o.pod, o.awaited, o.status().AdmissionTime = nil, "step1", nil },
			time.Hour + rounding, v1alpha1.ReasonQueueTimedOut, "step1", metav1.ConditionFalse},
	} {
		t.Run(c.name, func(t *testing.T) {
			pod := &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{sandboxpod.ExecutionKey: "a"}},
				Spec:       corev1.PodSpec{NodeName: "worker"},
			}
			o := &observed{pod: pod, execution: &v1alpha1.ToolExecution{
				ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(start)},
				Spec:       v1alpha1.ToolExecutionSpec{Sandbox: &v1alpha1.Sandbox{Image: "python", Command: []string{"python3"}}},
				Status:     v1alpha1.ToolExecutionStatus{AdmissionTime: new(metav1.NewTime(start))},
			}}
			if o.plan, o.refusal = plan.For(o.execution, nil, nil); o.refusal != nil {
				t.Fatal(o.refusal)
			}
			c.arrange(o)

			deadline := start.Add(c.after)
			early := next(o, deadline.Add(-time.Millisecond))
			waiting, ok := early.(wait)
			if !ok || !waiting.until.Equal(deadline) {
				t.Fatalf("just before %v, got %+v", deadline, early)
			}
			o.execution.Status, o.obstacle = waiting.status, nil

			due := next(o, deadline)
			ended, ok := due.(store)
			if s := ended.status; !ok || s.Reason != c.reason || !strings.Contains(s.Message, c.says) ||
				!meta.IsStatusConditionPresentAndEqual(s.Conditions, v1alpha1.ConditionStarted, c.started) {
				t.Errorf("want %s saying %q with Started=%s, got %+v", c.reason, c.says, c.started, due)
			}
		})
	}
}

func TestAFullQuotaIsTriedAgainWithoutABackOff(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	o := &observed{
		execution: &v1alpha1.ToolExecution{Status: v1alpha1.ToolExecutionStatus{AdmissionTime: new(metav1.NewTime(start))}},
		obstacle:  sandboxpod.Waiting(v1alpha1.ReasonQuotaExceeded, "ResourceQuota tight"),
	}
	for _, waited := range []time.Duration{0, 4 * time.Minute} {
		now := start.Add(waited)
		if waiting, ok := next(o, now).(wait); !ok || !waiting.until.After(now) || waiting.until.After(now.Add(time.Second)) {
			t.Errorf("after %v, got %+v", waited, waiting)
		}
	}
}
