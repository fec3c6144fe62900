package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

func TestReceiptDescribesTheRun(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	held := ns.Hold(t, harness.Command(harness.BusyboxImage, "sh", "-c", harness.ShellHold).
		Input(`{"z": 1.50, "a": "<é>"}`).Env("K", "v").Timeout(200).Limits(v1alpha1.Limits{Memory: "0.125Gi"}))
	harness.Expect(t, held.Execution).
		Condition(v1alpha1.ConditionStarted, metav1.ConditionTrue).Condition(v1alpha1.ConditionFinished, metav1.ConditionFalse)
	execution := held.Release(t)
	got := execution.Status.Receipt
	harness.Expect(t, execution).Completed().
		That(got != nil && got.RunnerInstance != "" && len(got.PlanSHA256) == 64, "a runner instance and a plan hash in %+v", got)

	// Written by hand from RFC 8785, so that it shares no code with the manager.
	const canonicalCall = `{"env":[{"name":"K","value":"v"}],"input":{"a":"<é>","z":1.5},"timeoutSeconds":200}`
	container := held.Pod.Status.ContainerStatuses[1]
	want := &v1alpha1.Receipt{
		PodName: held.Pod.Name, PodUID: string(held.Pod.UID), NodeName: held.Pod.Spec.NodeName,
		ContainerID: container.ContainerID, ImageID: container.ImageID,
		RunnerInstance: got.RunnerInstance, PlanSHA256: got.PlanSHA256,
		InputSHA256:    harness.Sum([]byte(canonicalCall)),
		Limits:         v1alpha1.Limits{CPU: "500m", Memory: "128Mi", Scratch: "64Mi", Processes: new(int32(64)), Output: "256Ki"},
		TimeoutSeconds: 200, Start: v1alpha1.StartCold, Network: v1alpha1.IsolationSocketsDenied,
		HadSecret: new(false),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("receipt (-want +got):\n%s", diff)
	}
}

func TestFinishIsRecorded(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	execution := ns.Run(t, harness.Python("import time\nheld = b'x' * 60_000_000\nwhile time.process_time() < 0.3: pass\ntime.sleep(0.3)"))
	s := execution.Status
	harness.Expect(t, execution).Completed()

	t.Run("in conditions and times", func(t *testing.T) {
		harness.Expect(t, execution).
			Condition(v1alpha1.ConditionStarted, metav1.ConditionTrue).
			Condition(v1alpha1.ConditionFinished, metav1.ConditionTrue).
			Condition(v1alpha1.ConditionSucceeded, metav1.ConditionTrue).
			That(s.StartTime != nil && s.CompletionTime != nil && !s.CompletionTime.Before(s.StartTime), "a start, then a completion: %v, %v", s.StartTime, s.CompletionTime)
	})
	t.Run("in usage that covers what the tool consumed", func(t *testing.T) {
		u := s.Usage
		harness.Expect(t, execution).That(u != nil, "usage").
			That(u.CPUMillis >= 200 && u.DurationMillis >= 500, "at least the time that the tool spent, got %+v", u).
			That(u.PeakMemoryBytes >= 60_000_000 && u.PeakMemoryBytes <= 256<<20, "a peak between the allocation and the limit, got %+v", u)
	})
	t.Run("in one Event", func(t *testing.T) {
		harness.Eventually(t, func() error {
			var events corev1.EventList
			if err := harness.Client(t).List(t.Context(), &events, client.InNamespace(ns.Name), client.MatchingFields{"involvedObject.uid": string(execution.UID)}); err != nil {
				return err
			}
			finishes := slices.DeleteFunc(events.Items, func(e corev1.Event) bool { return e.Reason != string(v1alpha1.ReasonCompleted) })
			if len(finishes) != 1 || finishes[0].Type != corev1.EventTypeNormal || finishes[0].Count > 1 || finishes[0].Series != nil {
				return fmt.Errorf("want one Normal Event with reason Completed, got %+v", finishes)
			}
			return nil
		})
	})
	t.Run("in one audit line", func(t *testing.T) {
		var lines []map[string]any
		harness.Eventually(t, func() error {
			if lines = harness.AuditLines(t, execution.UID); len(lines) == 0 {
				return errors.New("the manager has logged no audit line")
			}
			return nil
		})
		if len(lines) != 1 || lines[0]["uid"] != string(execution.UID) || lines[0]["reason"] != string(v1alpha1.ReasonCompleted) {
			t.Errorf("want one line with the uid and the reason, got %v", lines)
		}
	})
}
