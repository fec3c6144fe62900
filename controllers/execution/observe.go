package execution

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/rules"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// observe makes a snapshot. Without live, an execution that waits costs the API server nothing.
func (r *Reconciler) observe(ctx context.Context, key types.NamespacedName, live *liveReads) (snapshot, error) {
	s := snapshot{key: key}
	cached, err := find(ctx, r.Client, key)
	if err != nil {
		return s, err
	}
	s.recalled = r.memory.recall(key, cached)
	s.setExecution(cmp.Or(s.recalled.written, cached))
	s.Confirmed, s.Attempts, s.trimmed = live != nil, s.recalled.attempts, lacksBody(s.execution)
	var liveRules *rules.Rules
	if live != nil {
		if liveRules, err = live.apply(&s); err != nil {
			return s, err
		}
	}
	if s.execution != nil {
		s.transfers = r.Transfers.View(s.execution.UID)
	}
	bound, err := r.Pods.Of(ctx, key, s.execution)
	s.Pod, s.Spare, s.Orphans = bound.Pod, bound.Spare, bound.Orphans

	switch {
	case err != nil, s.execution == nil, s.finished():
	case s.committed():
		err = r.observeRun(ctx, &s)
	case !s.cancelled():
		err = r.observeStart(ctx, &s, liveRules)
	}
	s.Now = time.Now()
	return s, err
}

// observeStart plans an execution that is not committed yet, and looks at its Pod or its chances of one.
func (r *Reconciler) observeStart(ctx context.Context, s *snapshot, from *rules.Rules) (err error) {
	if from == nil {
		cached, err := r.readRules(ctx, r.Client, s.execution)
		if from = &cached; err != nil {
			return err
		}
		if s.session, err = findSession(ctx, r.Client, s.execution); err != nil {
			return err
		}
	}
	if s.inSession() {
		err = planInSession(s, from.Policies)
	} else {
		s.Plan, s.Refusal = from.PlanCall(s.execution)
	}
	if err != nil || s.Plan == nil {
		return err
	}
	if r.Transfers.Installed(ctx) {
		s.Plan.UseStore(&s.execution.Spec.Call, from.Policies)
	}
	if err := r.observeCall(ctx, s); err != nil || s.Refusal != nil {
		return err
	}
	if !s.inSession() {
		return r.Observe(ctx, &s.Snapshot, *from)
	}
	err = r.ObserveCredentials(ctx, &s.Snapshot, s.Plan)
	if s.Refusal = s.Credentials.Refusal; err != nil || s.Refusal != nil {
		return err
	}
	err = r.observeTurn(ctx, s)
	if len(s.Plan.Routes()) > 0 && s.Network.KeyProblem != "" {
		s.Refusal = s.Network.Refusal // Such a call needs a grant of its own.
	}
	return err
}

// readRules leaves out the Tool for a call in a session, which has its own copy.
func (r *Reconciler) readRules(ctx context.Context, source client.Reader, execution *v1alpha1.ToolExecution) (rules.Rules, error) {
	if execution.Spec.SessionRef != nil {
		return r.Rules.Read(ctx, source, execution.Namespace, "")
	}
	return r.Rules.Read(ctx, source, execution.Namespace, toolOf(execution))
}

// observeCall checks a call when it is first seen, and builds its job when that may be needed.
func (r *Reconciler) observeCall(ctx context.Context, s *snapshot) error {
	// The cache knows whether the sources have finished, but holds none of their files.
	inherited, err := r.observeSources(ctx, s, r.Source(&s.Snapshot))
	if err != nil || s.Refusal != nil || s.trimmed || (!s.Confirmed && s.execution.Status.Phase != "") {
		return err
	}
	if s.inputSum, s.Refusal = plan.InputSum(&s.execution.Spec.Call); s.Refusal == nil {
		s.job, s.Refusal = s.Plan.Job(&s.execution.Spec.Call, inherited)
	}
	return nil
}

func (r *Reconciler) observeSources(ctx context.Context, s *snapshot, reader client.Reader) (inherited []wire.File, _ error) {
	var sources []*v1alpha1.ToolExecution
	for _, from := range s.execution.Spec.Call.FilesFrom {
		source, err := find(ctx, reader, types.NamespacedName{Namespace: s.key.Namespace, Name: from.Execution})
		if err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	inherited, s.awaited, s.Refusal = plan.Inherit(s.execution, sources)
	return inherited, nil
}

// observeRun reads the plan back from the commit, and looks at the job's link and at what could have opened its Pod.
func (r *Reconciler) observeRun(ctx context.Context, s *snapshot) (err error) {
	status := &s.execution.Status
	if s.Plan, err = plan.FromTerms(status.Terms); err != nil {
		return fmt.Errorf("reading status.terms: %w", err)
	}
	if s.session, err = findSession(ctx, r.Client, s.execution); err != nil {
		return err
	}
	// The link is read first, so that a result is judged by the network as it was after the result came.
	s.Link = r.Links.View(types.UID(status.Receipt.PodUID), s.JobID())
	if err := r.ObserveOpening(ctx, &s.Snapshot); err != nil || (!s.runnerLacksJob() && !s.needsDelivery()) {
		return err
	}

	// The runner lacks the job, or its stored files. Either is sent if the job can be rebuilt exactly.
	if err := r.ObserveCredentials(ctx, &s.Snapshot, s.Plan); err != nil {
		return err
	}
	inherited, err := r.observeSources(ctx, s, r.Live)
	if err == nil && s.Refusal == nil && s.awaited == "" {
		job, refusal := s.Plan.Job(&s.execution.Spec.Call, inherited)
		if refusal == nil && plan.Sum(status.Terms, job) == status.Receipt.PlanSHA256 {
			s.job = job
		}
	}
	return err
}

func toolOf(execution *v1alpha1.ToolExecution) string {
	if ref := execution.Spec.ToolRef; ref != nil {
		return ref.Name
	}
	return ""
}

// find returns nil for an execution that does not exist.
func find(ctx context.Context, reader client.Reader, key types.NamespacedName) (*v1alpha1.ToolExecution, error) {
	execution := &v1alpha1.ToolExecution{}
	if err := reader.Get(ctx, key, execution); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return execution, nil
}
