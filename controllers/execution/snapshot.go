package execution

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/manager/start"
	"github.com/toolcell/toolcell/internal/manager/transfer"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// snapshot is all that one decision rests on. It is passed by value, and nothing changes it or what it points to:
// the outcome of an action shows in the next snapshot.
type snapshot struct {
	// For a call in a session, the Pod and the link are that session's.
	start.Snapshot
	key types.NamespacedName
	// execution is nil once it is deleted. If trimmed, it lacks the body of its call.
	execution *v1alpha1.ToolExecution
	trimmed   bool
	recalled  recollection

	// awaited names an execution in filesFrom that has yet to finish.
	awaited string
	// job and inputSum are set in a confirmed snapshot that could commit. After the commit, job is set if it, or its
	// stored files, must be sent.
	job       *wire.Job
	inputSum  string
	transfers transfer.View

	// session is the one that the call names, or nil if that is absent. hasTurn says that no call there must go first.
	session *v1alpha1.ToolSession
	hasTurn bool
}

// setExecution takes nil for one that is deleted.
func (s *snapshot) setExecution(e *v1alpha1.ToolExecution) {
	if s.execution = e; e != nil {
		s.Holder, s.Admitted, s.Shown = e, e.Status.AdmissionTime, result.Obstacle(e.Status)
	}
}

// status is the stored one. For a call in a session that has none yet, it has the sequence number.
func (s snapshot) status() v1alpha1.ToolExecutionStatus {
	status := s.execution.Status
	if s.inSession() && status.Phase == "" {
		status.Sequence = sequenceOf(s.execution)
	}
	return status
}

func (s snapshot) inSession() bool { return s.execution.Spec.SessionRef != nil }

func (s snapshot) finished() bool { return s.execution.Status.Finished() }

func (s snapshot) committed() bool {
	status := &s.execution.Status
	return status.Phase == v1alpha1.PhaseRunning && status.Receipt != nil && status.StartTime != nil
}

// cancelled includes a deletion that someone's finalizer holds up.
func (s snapshot) cancelled() bool {
	return s.execution.Spec.Cancel || s.execution.DeletionTimestamp != nil
}

// unchecked says that a call has a part that the cache cannot show, and that has not been read yet.
func (s snapshot) unchecked() bool {
	body := s.trimmed && s.execution.Status.Phase == "" && !s.recalled.bodyChecked
	sources := len(s.execution.Spec.Call.FilesFrom) > 0 && s.awaited == "" && !s.recalled.sourcesChecked
	return !s.Confirmed && (body || sources)
}

// startedAt is the time of the commit, with its fraction of a second if this leader made it.
func (s snapshot) startedAt() time.Time {
	return latest(s.execution.Status.StartTime.Time, s.recalled.times.Committed)
}

func (s snapshot) runnerLacksJob() bool { return s.RunnerLacksJob(s.execution.Status.Receipt) }
