package controllers

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/queue"
	"github.com/toolcell/toolcell/internal/manager/telemetry"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// observed is all that a decision about one execution rests on. A step that changes the world updates it.
type observed struct {
	key       types.NamespacedName
	execution *v1alpha1.ToolExecution // nil once deleted
	lastWrite time.Time
	times     telemetry.Times

	// pods are all that carry the execution's name, and pod is the one that serves it.
	pods []*corev1.Pod
	pod  *corev1.Pod
	view link.View
	// outdated says that pod was built for another plan, and altered that it is not as it was built.
	outdated bool
	altered  *plan.Failure

	// Until the commit, either refusal, awaited or job is set.
	refusal       *plan.Failure
	awaited       string
	plan          *plan.Plan
	job           *wire.Job
	inputSum      string
	maxConcurrent int
	limitedBy     string
	pooled        bool
	// confirm is set while the plan rests on the cache. It waits for the rules as the API server has them.
	confirm func() (rules, error)

	// For a plan with a network: the order for its seal check, or what rules a seal out.
	seal    *wire.SealOrder
	opening wire.Stop

	// queued or obstacle says why this reconcile's attempt to get a Pod came to nothing.
	queued   string
	obstacle *sandboxpod.Obstacle
	// unsettled says that its attempt to settle the Pod failed.
	unsettled bool
}

func (o *observed) status() *v1alpha1.ToolExecutionStatus { return &o.execution.Status }

func (o *observed) committed() bool {
	s := o.status()
	return s.Phase == v1alpha1.PhaseRunning && s.Receipt != nil && s.StartTime != nil
}

// cancelled includes a deletion that someone's finalizer holds up.
func (o *observed) cancelled() bool {
	return o.execution.Spec.Cancel || o.execution.DeletionTimestamp != nil
}

// awaitsJob says that the committed runner has no job, and that none is on its way.
func (o *observed) awaitsJob() bool {
	return o.view.Connected && !o.view.Taken && o.view.Offered.IsZero() && o.view.Instance == o.status().Receipt.RunnerInstance
}

func (o *observed) admitted(now time.Time) time.Time {
	if t := o.status().AdmissionTime; t != nil {
		return t.Time
	}
	return now
}

// admit notes an attempt to leave the queue. If it is not the execution's turn, the next attempt sets the time anew.
func (o *observed) admit(now time.Time) {
	if o.status().AdmissionTime == nil {
		o.times.Admitted = now
	}
}

func (o *observed) startDeadline(now time.Time) time.Time {
	return o.admitted(now).Add(plan.StartTimeout(&o.execution.Spec.Call) + rounding)
}

func ticket(execution *v1alpha1.ToolExecution) queue.Ticket {
	return queue.Ticket{Key: client.ObjectKeyFromObject(execution), UID: execution.UID, Created: execution.CreationTimestamp.Time}
}

// observe returns nil if the cache has yet to show this manager's last write. Its arrival brings another reconcile.
func (r *ExecutionReconciler) observe(ctx context.Context, key types.NamespacedName) (*observed, error) {
	execution, err := find[v1alpha1.ToolExecution](ctx, r.Client, key)
	recalled := r.memory.recall(key)
	if err != nil || recalled.newerThan(execution) {
		return nil, err
	}
	r.trackRunning(ctx, key, execution)
	o := &observed{key: key, execution: execution, lastWrite: recalled.written}
	if execution != nil && execution.UID == recalled.uid {
		o.times = recalled.times
	} else if now := r.Clock.Now(); execution != nil && execution.Status.Phase == "" && now.Sub(execution.CreationTimestamp.Time) < rounding {
		o.times.Created = now
	}
	if err := r.observePods(ctx, o, recalled); err != nil {
		return nil, err
	}

	switch {
	case execution == nil || o.status().Finished():
		return o, nil
	case o.committed():
		return o, r.observeTerms(ctx, o)
	case o.cancelled():
		return o, nil
	}
	if err := r.observePlan(ctx, o); err != nil {
		return nil, err
	}
	return o, r.inspectPod(ctx, o)
}

func (r *ExecutionReconciler) observePods(ctx context.Context, o *observed, recalled recollection) error {
	var cached corev1.PodList
	if err := r.Client.List(ctx, &cached, client.InNamespace(o.key.Namespace), client.MatchingFields{byExecution: o.key.Name}); err != nil {
		return err
	}
	stale := false
	for i := range cached.Items {
		if pod := &cached.Items[i]; pod.UID == recalled.deleted {
			stale = true
		} else {
			o.pods = append(o.pods, pod)
		}
	}

	// A Pod that should be there is gone only if the API server says so.
	name, uid := recalled.pod, types.UID("")
	committed := o.execution != nil && o.committed()
	if committed {
		name, uid = o.status().Receipt.PodName, types.UID(o.status().Receipt.PodUID)
	}
	expected := func(pod *corev1.Pod) bool { return pod.Name == name && (uid == "" || pod.UID == uid) }
	if name != "" && !slices.ContainsFunc(o.pods, expected) {
		pod, err := find[corev1.Pod](ctx, r.Live, types.NamespacedName{Namespace: o.key.Namespace, Name: name})
		if err != nil {
			return err
		}
		if pod != nil && slices.Contains(indexByExecution(pod), o.key.Name) {
			o.pods = append(o.pods, pod)
		}
	}

	for _, pod := range o.pods {
		if committed && expected(pod) || !committed && sandboxpod.Serves(pod, o.execution) && (o.pod == nil || pod.Name < o.pod.Name) {
			o.pod, uid = pod, pod.UID
		}
	}
	o.view = r.Links.View(uid)

	if !stale && len(o.pods) == 0 && (o.execution == nil || o.status().Finished()) {
		r.memory.forget(o.key)
	}
	return nil
}

// inspectPod compares a Pod that has had no job with the plan.
func (r *ExecutionReconciler) inspectPod(ctx context.Context, o *observed) error {
	if o.plan == nil {
		return nil
	}
	if o.pod != nil {
		o.outdated = o.pod.Annotations[sandboxpod.ShapeKey] != r.Settings.Hash(o.plan.Shape)
		o.altered = r.Settings.Altered(o.pod, o.plan.Shape)
	}
	return r.observeNetwork(ctx, o)
}

// observeTerms reads the plan back from the commit, and rebuilds the job if the leader that committed did not send it.
func (r *ExecutionReconciler) observeTerms(ctx context.Context, o *observed) (err error) {
	if o.plan, err = plan.FromTerms(o.status().Terms); err != nil {
		return fmt.Errorf("reading status.terms: %w", err)
	}
	if err := r.observeNetwork(ctx, o); err != nil || !o.awaitsJob() {
		return err
	}
	err = r.observeJob(ctx, o)
	if o.job != nil && plan.Sum(o.status().Terms, o.job) != o.status().Receipt.PlanSHA256 {
		o.job = nil
	}
	return err
}

func (r *ExecutionReconciler) observeJob(ctx context.Context, o *observed) error {
	call := &o.execution.Spec.Call
	var sources []*v1alpha1.ToolExecution
	for _, from := range call.FilesFrom {
		// The cache holds no files.
		source, err := find[v1alpha1.ToolExecution](ctx, r.Live, types.NamespacedName{Namespace: o.key.Namespace, Name: from.Execution})
		if err != nil {
			return err
		}
		sources = append(sources, source)
	}
	var inherited []wire.File
	if inherited, o.awaited, o.refusal = plan.Inherit(o.execution, sources); o.refusal != nil {
		return nil
	}
	if o.job, o.refusal = o.plan.Job(call, inherited); o.awaited != "" {
		o.job = nil
	}
	return nil
}

// find returns nil for an object that does not exist.
func find[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, key types.NamespacedName) (P, error) {
	object := P(new(T))
	if err := reader.Get(ctx, key, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}
