package controllers

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/manager/queue"
)

// rules are what an execution is planned from, apart from itself.
type rules struct {
	tool     *v1alpha1.Tool
	policies plan.Policies
}

func readRules(ctx context.Context, reader client.Reader, execution *v1alpha1.ToolExecution) (found rules, _ error) {
	var reads errgroup.Group
	if ref := execution.Spec.ToolRef; ref != nil {
		reads.Go(func() (err error) {
			found.tool, err = find[v1alpha1.Tool](ctx, reader, client.ObjectKey{Namespace: execution.Namespace, Name: ref.Name})
			return err
		})
	}
	policies, err := policiesOf(ctx, reader, execution.Namespace)
	err = errors.Join(err, reads.Wait())
	found.policies = policies
	return found, err
}

// observePlan plans from a live read, so that a Tool or a policy that was changed a moment ago already holds.
// A new call of a Tool with a pool is first planned from the cache, to claim a Pod while that read is on its way.
func (r *ExecutionReconciler) observePlan(ctx context.Context, o *observed) error {
	if o.refusal = r.refuseOwnNamespace(o.key.Namespace); o.refusal != nil {
		return nil
	}
	execution := o.execution
	live := sync.OnceValues(func() (rules, error) { return readRules(ctx, r.Live, execution) })
	if o.pod == nil && o.status().Phase == "" && len(execution.Spec.Call.FilesFrom) == 0 {
		if cached, err := readRules(ctx, r.Client, execution); err == nil && cached.tool != nil && cached.tool.Spec.Warm > 0 {
			r.spawn(func() { _, _ = live() }) // confirm gets the same values.
			o.confirm = live
			return r.planFrom(ctx, o, cached)
		}
	}
	current, err := live()
	if err != nil {
		return err
	}
	return r.planFrom(ctx, o, current)
}

func (r *ExecutionReconciler) planFrom(ctx context.Context, o *observed, from rules) error {
	o.maxConcurrent, o.limitedBy = from.policies.MaxConcurrent(queue.Unlimited), from.policies.ConcurrencyRule()
	o.pooled, o.job = from.tool != nil && from.tool.Spec.Warm > 0, nil
	if o.plan, o.refusal = plan.For(o.execution, from.tool, from.policies); o.refusal != nil {
		return nil
	}
	bounds, err := r.boundsOf(ctx, o.key.Namespace)
	if err != nil {
		return err
	}
	if o.refusal = o.plan.Fit(bounds, from.policies); o.refusal != nil {
		return nil
	}
	if o.inputSum, o.refusal = plan.InputSum(&o.execution.Spec.Call); o.refusal != nil {
		return nil
	}
	return r.observeJob(ctx, o)
}

// claimAhead tries for a warm Pod on the cache's word, and then plans again from the live read. If that gives
// another plan, the Pod is discarded unused.
type claimAhead struct{}

func (claimAhead) take(ctx context.Context, r *ExecutionReconciler, o *observed) (*time.Time, error) {
	// Under a limit on concurrency, the place in the queue is decided by the live read.
	if o.refusal == nil && o.opening.Cause == "" && o.maxConcurrent == queue.Unlimited {
		o.admit(r.Clock.Now())
		if err := r.claim(ctx, o); err != nil {
			return nil, err
		}
	}
	current, err := o.confirm()
	if o.confirm = nil; err == nil {
		err = r.planFrom(ctx, o, current)
	}
	if err != nil {
		return nil, err
	}
	return nil, r.inspectPod(ctx, o)
}
