package result

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
)

// Status is the type that this package builds. Its functions return a new one and leave theirs untouched.
type Status = v1alpha1.ToolExecutionStatus

// Queued is the status of an execution that waits its turn.
func Queued(s Status, message string, now time.Time) Status {
	return describe(s, v1alpha1.PhasePending, v1alpha1.ReasonQueued, message, metav1.ConditionFalse, now)
}

// Starting is the status of an execution that left the queue at admitted, and waits for what obstacle says.
// The Started condition keeps the obstacle's reason, for the day that the start times out.
func Starting(s Status, obstacle plan.Failure, admitted, now time.Time) Status {
	s = describe(s, v1alpha1.PhasePending, v1alpha1.ReasonStarting, obstacle.Message, metav1.ConditionFalse, now)
	meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionStarted).Reason = string(obstacle.Reason)
	s.AdmissionTime = stamp(admitted)
	return s
}

// Obstacle reads back what Starting recorded.
func Obstacle(s Status) plan.Failure {
	return obstacleIn(s.Conditions, v1alpha1.ConditionStarted, s.Message)
}

func obstacleIn(conditions []metav1.Condition, kind, message string) plan.Failure {
	obstacle := plan.Failure{Reason: v1alpha1.ReasonStarting, Message: message}
	if condition := meta.FindStatusCondition(conditions, kind); condition != nil {
		obstacle.Reason = v1alpha1.Reason(condition.Reason)
	}
	return obstacle
}

const runningMessage = "the tool is running"

// Committed is the status that must be stored before the job is sent.
func Committed(s Status, receipt *v1alpha1.Receipt, terms string, admitted, now time.Time) Status {
	s = describe(s, v1alpha1.PhaseRunning, v1alpha1.ReasonRunning, runningMessage, metav1.ConditionTrue, now)
	s.Receipt, s.Terms, s.AdmissionTime, s.StartTime = receipt, terms, stamp(admitted), stamp(now)
	return s
}

// NeverRan is the final status of an execution whose code did not run, and will not.
func NeverRan(s Status, failure plan.Failure, now time.Time) Status {
	s.StartTime = nil
	s.SessionEnded = failure.Reason == v1alpha1.ReasonSessionNotFound || failure.Reason == v1alpha1.ReasonSessionEnded
	return failed(s, failure, metav1.ConditionFalse, now)
}

func failed(s Status, failure plan.Failure, started metav1.ConditionStatus, now time.Time) Status {
	return describe(s, v1alpha1.PhaseFailed, failure.Reason, failure.Message, started, now)
}

func completed(s Status, now time.Time) Status {
	return describe(s, v1alpha1.PhaseSucceeded, v1alpha1.ReasonCompleted, "the tool exited with code 0", metav1.ConditionTrue, now)
}

func describe(s Status, phase v1alpha1.Phase, reason v1alpha1.Reason, message string, started metav1.ConditionStatus, now time.Time) Status {
	s.Phase, s.Reason, s.Message, s.Uploads = phase, reason, Message(message), nil
	finished, succeeded := metav1.ConditionFalse, metav1.ConditionUnknown
	if s.Finished() {
		s.Terms, s.StdoutTail, s.StderrTail, s.CompletionTime = "", nil, nil, stamp(now)
		finished, succeeded = metav1.ConditionTrue, metav1.ConditionFalse
	}
	if phase == v1alpha1.PhaseSucceeded {
		succeeded = metav1.ConditionTrue
	}
	startedReason := string(reason)
	if started == metav1.ConditionTrue {
		startedReason = v1alpha1.ConditionStarted
	}

	s.Conditions = slices.Clone(s.Conditions)
	for _, c := range []metav1.Condition{
		{Type: v1alpha1.ConditionStarted, Status: started, Reason: startedReason},
		{Type: v1alpha1.ConditionFinished, Status: finished, Reason: string(reason)},
		{Type: v1alpha1.ConditionSucceeded, Status: succeeded, Reason: string(reason), Message: s.Message},
	} {
		c.LastTransitionTime = *stamp(now)
		meta.SetStatusCondition(&s.Conditions, c)
	}
	return s
}

// withNotes adds to the message of a final status, and shortens what is there if it must.
func withNotes(s Status, notes ...string) Status {
	if len(notes) == 0 {
		return s
	}
	added := strings.Join(notes, "; ")
	s.Message = Message(fmt.Sprintf("%.*s; %s", max(maxMessageBytes-len(added)-2, maxMessageBytes/2), s.Message, added))
	s.Conditions = slices.Clone(s.Conditions)
	meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionSucceeded).Message = s.Message
	return s
}

// stamp drops what the API server would drop, so that a status compares equal to its stored self.
func stamp(t time.Time) *metav1.Time { return new(metav1.NewTime(t).Rfc3339Copy()) }
