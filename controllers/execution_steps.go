package controllers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/pool"
	"github.com/toolcell/toolcell/internal/manager/queue"
)

// A step is one thing to do for an execution. If it returns a time, the reconcile rests until then, or until
// something happens; the zero time sets no alarm. Otherwise the next step is decided at once.
type step interface {
	take(context.Context, *ExecutionReconciler, *observed) (rest *time.Time, _ error)
}

// store writes a status: the commit, or the result.
type store struct{ status v1alpha1.ToolExecutionStatus }

func (s store) take(ctx context.Context, r *ExecutionReconciler, o *observed) (*time.Time, error) {
	return nil, r.writeStatus(ctx, o, s.status)
}

// wait shows what an execution waits for, and keeps its link and its place in the queue up to date.
type wait struct {
	status       v1alpha1.ToolExecutionStatus
	want         *link.Want
	stage        queue.Stage
	outsideQueue bool
	until        time.Time
}

func (w wait) take(ctx context.Context, r *ExecutionReconciler, o *observed) (*time.Time, error) {
	if w.want != nil {
		if err := r.addGrant(o, w.want.Job); err != nil {
			return nil, err
		}
		key := o.key
		w.want.Wake = func() { r.waker.wake(key) }
		r.Links.Follow(o.pod, *w.want)
	}
	switch {
	case w.outsideQueue:
		r.queue.Leave(o.key)
	case w.stage != queue.Waiting:
		r.queue.Set(ticket(o.execution), w.stage)
	}
	if !equality.Semantic.DeepEqual(&w.status, o.status()) {
		if err := r.writeStatus(ctx, o, w.status); err != nil {
			return nil, err
		}
	}
	// Before the commit, another leader may yet commit to any Pod of this execution.
	return &w.until, r.deletePods(ctx, o, func(pod *corev1.Pod) bool {
		return pod != o.pod && (o.committed() || !sandboxpod.Serves(pod, o.execution))
	})
}

// acquire gets the execution a Pod, if it is its turn: a warm one, or else a new one.
type acquire struct{}

func (acquire) take(ctx context.Context, r *ExecutionReconciler, o *observed) (*time.Time, error) {
	o.admit(r.Clock.Now())
	if o.pooled {
		if err := r.claim(ctx, o); err != nil || o.pod != nil {
			return nil, cmp.Or(err, r.inspectPod(ctx, o))
		}
	}
	if o.status().AdmissionTime == nil {
		t := ticket(o.execution)
		t.Rule = o.limitedBy
		var admitted bool
		if admitted, o.queued = r.queue.Admit(t, o.maxConcurrent); !admitted {
			return nil, nil
		}
	}
	pod := r.Settings.ColdPod(o.execution, o.plan)
	r.memory.update(o.key, func(m *recollection) { m.pod = pod.Name })
	err := r.createPod(ctx, pod)
	switch {
	case err == nil:
		r.adopt(o, pod)
		return nil, r.inspectPod(ctx, o)
	case apierrors.IsAlreadyExists(err):
		o.obstacle = sandboxpod.Starting(pod)
	case sandboxpod.Refused(err) != nil:
		o.obstacle = sandboxpod.Refused(err)
	default:
		// Shown rather than only retried, so that a broken webhook names itself and the start timeout runs.
		o.obstacle = sandboxpod.Waiting(v1alpha1.ReasonPodRejected, "the Pod could not be created: %v", err)
	}
	return nil, nil
}

// claim adopts a warm Pod, if one is ready and the queue lets the execution have it.
func (r *ExecutionReconciler) claim(ctx context.Context, o *observed) error {
	pod, err := r.pools.Claim(ctx, o.execution, pool.Goal{Settings: r.Settings, Plan: o.plan}, func(pod string) bool {
		if o.status().AdmissionTime == nil && !r.queue.Skip(ticket(o.execution), o.maxConcurrent) {
			return false
		}
		r.memory.update(o.key, func(m *recollection) { m.pod = pod })
		return true
	})
	if pod != nil {
		r.adopt(o, pod)
	}
	return err
}

func (r *ExecutionReconciler) adopt(o *observed, pod *corev1.Pod) {
	o.pod, o.pods, o.view = pod, append(o.pods, pod), r.Links.View(pod.UID)
}

// settle lowers the deadline of a warm Pod whose call turns out to last.
type settle struct{}

func (settle) take(ctx context.Context, r *ExecutionReconciler, o *observed) (*time.Time, error) {
	settled := sandboxpod.Settle(o.pod, o.execution, o.plan, r.Clock.Now())
	if err := (warmPods{r.Cluster}).Replace(ctx, o.pod, settled); err != nil {
		// The runner keeps the timeout either way, so the call must not wait on this. The next reconcile tries again.
		log.FromContext(ctx).V(1).Info("cannot lower the Pod's deadline", "error", err)
		o.unsettled = true
		return nil, nil
	}
	*o.pod = *settled
	return nil, nil
}

// discard deletes a Pod that has had no job and is of no use.
type discard struct{}

func (discard) take(ctx context.Context, r *ExecutionReconciler, o *observed) (*time.Time, error) {
	useless := o.pod
	if err := r.deletePods(ctx, o, func(pod *corev1.Pod) bool { return pod == useless }); err != nil {
		return nil, err
	}
	return new(r.Clock.Now()), nil
}

// release frees all that a finished or deleted execution held, and deletes one that has expired.
type release struct {
	expired bool
	until   time.Time
}

func (s release) take(ctx context.Context, r *ExecutionReconciler, o *observed) (*time.Time, error) {
	if err := r.deletePods(ctx, o, func(*corev1.Pod) bool { return true }); err != nil {
		return nil, err
	}
	r.queue.Leave(o.key)
	if !s.expired {
		return &s.until, nil
	}
	// The precondition respects a TTL that was raised a moment ago.
	unchanged := client.Preconditions{UID: &o.execution.UID, ResourceVersion: &o.execution.ResourceVersion}
	return &s.until, client.IgnoreNotFound(r.Client.Delete(ctx, o.execution, unchanged))
}

// writeStatus is the only write to an execution's status. It fails with a conflict unless the execution is as observed.
func (r *ExecutionReconciler) writeStatus(ctx context.Context, o *observed, status v1alpha1.ToolExecutionStatus) error {
	// The API server takes only the status from this object, so the call need not be sent back.
	written := &v1alpha1.ToolExecution{
		ObjectMeta: metav1.ObjectMeta{Namespace: o.key.Namespace, Name: o.key.Name, UID: o.execution.UID, ResourceVersion: o.execution.ResourceVersion},
		Status:     *status.DeepCopy(),
	}
	err := r.Client.Status().Update(ctx, written)
	if apierrors.IsNotFound(err) {
		return errOvertaken
	}
	if err != nil {
		if plan.EncodedSize(o.execution) > plan.MaxObjectBytes && status.Finished() && !apierrors.IsConflict(err) {
			return errors.Join(err, r.dropOversized(ctx, o.execution, status))
		}
		return err
	}
	before := o.execution
	o.execution, o.lastWrite = written, r.Clock.Now()
	r.report(ctx, &before.Status, o)
	r.memory.update(o.key, func(m *recollection) {
		m.uid, m.version, m.written, m.times = written.UID, written.ResourceVersion, o.lastWrite, o.times
	})
	return nil
}

// dropOversized deletes an execution that fills etcd's limit by itself. It can never hold an answer, and its
// deletion at least ends the caller's wait.
func (r *ExecutionReconciler) dropOversized(ctx context.Context, execution *v1alpha1.ToolExecution, status v1alpha1.ToolExecutionStatus) error {
	if status.Reason != v1alpha1.ReasonInvalidInput {
		return nil
	}
	r.recorder.Eventf(execution, nil, corev1.EventTypeWarning, string(status.Reason), "Delete", "%s", status.Message)
	return r.Client.Delete(ctx, execution, client.Preconditions{UID: &execution.UID})
}

// errOvertaken says that what was observed is out of date.
var errOvertaken = apierrors.NewConflict(v1alpha1.GroupVersion.WithResource("toolexecutions").GroupResource(), "", errors.New("it has changed"))

// deletePods deletes the execution's Pods that are unwanted.
func (r *ExecutionReconciler) deletePods(ctx context.Context, o *observed, unwanted func(*corev1.Pod) bool) error {
	for _, pod := range slices.Clone(o.pods) {
		if !unwanted(pod) {
			continue
		}
		// A commit or a result rules the Pod out for good. Anything less may be a stale read.
		if settled := sandboxpod.Serves(pod, o.execution) && (o.committed() || o.status().Finished()); !settled {
			live, err := find[v1alpha1.ToolExecution](ctx, r.Live, o.key)
			if err != nil {
				return err
			}
			if sandboxpod.Serves(pod, live) && (o.execution == nil || live.ResourceVersion != o.execution.ResourceVersion) {
				return errOvertaken
			}
		}
		if err := r.deletePod(ctx, pod, client.Preconditions{UID: &pod.UID}); err != nil {
			return err
		}
		r.memory.update(o.key, func(m *recollection) {
			if m.deleted = pod.UID; m.pod == pod.Name {
				m.pod = ""
			}
		})
	}
	return nil
}
