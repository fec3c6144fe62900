package rules

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/protocol/grant"
)

// Reader reads rules. Its methods take the source of those that must sometimes be fresh: the cache, or the API server.
type Reader struct {
	Cache    client.Reader
	Settings sandboxpod.Settings
	// KeyProblem says why no grant can be signed, or nothing.
	KeyProblem func(context.Context) (string, error)
	// Authority returns the CA for routes, which is zero if there is a KeyProblem.
	Authority func(context.Context) (grant.Authority, error)
	// OwnSecrets names Toolcell's own, which no route may use.
	OwnSecrets []string
}

// Rules are what a call is planned from, apart from itself.
type Rules struct {
	// Tool is nil if none was named, or it does not exist.
	Tool     *v1alpha1.Tool
	Policies plan.Policies
	Bounds   plan.Bounds
	// closed is why nothing at all runs in the namespace.
	closed *plan.Failure
	// authority is set if the Tool has routes.
	authority grant.Authority
}

// Read reads the rules of a namespace, with a Tool unless its name is empty.
func (r Reader) Read(ctx context.Context, source client.Reader, namespace, tool string) (Rules, error) {
	var rules Rules
	if namespace == r.Settings.Namespace {
		// This keeps tools away from the manager's Secrets.
		rules.closed = plan.Fail(v1alpha1.ReasonPolicyDenied, "nothing runs in %s, Toolcell's own namespace; use another", namespace)
	}
	var reads errgroup.Group
	if tool != "" {
		reads.Go(func() error {
			found := &v1alpha1.Tool{}
			err := source.Get(ctx, client.ObjectKey{Namespace: namespace, Name: tool}, found)
			if err == nil {
				rules.Tool = found
			}
			return client.IgnoreNotFound(err)
		})
	}
	policies, policiesErr := policiesOf(ctx, source, namespace)
	bounds, boundsErr := r.boundsOf(ctx, namespace)
	err := errors.Join(policiesErr, boundsErr, reads.Wait())
	rules.Policies, rules.Bounds = policies, bounds
	if err == nil && rules.Tool != nil && rules.Tool.Spec.Sandbox.Network != nil && len(rules.Tool.Spec.Sandbox.Network.Routes) > 0 {
		rules.authority, err = r.Authority(ctx)
	}
	return rules, err
}

func policiesOf(ctx context.Context, source client.Reader, name string) (plan.Policies, error) {
	var all v1alpha1.ToolPolicyList
	if err := source.List(ctx, &all); err != nil || len(all.Items) == 0 {
		return nil, err
	}
	var namespace corev1.Namespace
	if err := source.Get(ctx, client.ObjectKey{Name: name}, &namespace); err != nil {
		return nil, err
	}
	return plan.Selecting(all.Items, namespace.Labels), nil
}

// boundsOf reads from the cache, since the API server enforces the bounds whatever the plan made of them.
func (r Reader) boundsOf(ctx context.Context, namespace string) (plan.Bounds, error) {
	var ranges corev1.LimitRangeList
	var quotas corev1.ResourceQuotaList
	var own corev1.Namespace
	err := errors.Join(
		r.Cache.List(ctx, &ranges, client.InNamespace(namespace)),
		r.Cache.List(ctx, &quotas, client.InNamespace(namespace)),
		client.IgnoreNotFound(r.Cache.Get(ctx, client.ObjectKey{Name: namespace}, &own)),
	)
	return plan.Bounds{LimitRanges: ranges.Items, Quotas: quotas.Items, Annotations: own.Annotations}, err
}

// PlanCall plans an execution, or refuses it.
func (r Rules) PlanCall(execution *v1alpha1.ToolExecution) (*plan.Plan, *plan.Failure) {
	return r.fitted(plan.For(execution, r.Tool, r.Policies))
}

// PlanSession plans a session, or refuses it.
func (r Rules) PlanSession(session *v1alpha1.ToolSession) (*plan.Plan, *plan.Failure) {
	return r.fitted(plan.ForSession(session, r.Tool, r.Policies))
}

// PlanTool plans a call that changes nothing of the Tool, which must exist.
func (r Rules) PlanTool() (*plan.Plan, *plan.Failure) {
	return r.fitted(plan.ForTool(r.Tool, r.Policies))
}

func (r Rules) fitted(p *plan.Plan, refusal *plan.Failure) (*plan.Plan, *plan.Failure) {
	if r.closed != nil {
		return nil, r.closed
	}
	if refusal == nil {
		refusal = p.Fit(r.Bounds, r.Policies)
	}
	if refusal != nil {
		return nil, refusal
	}
	p.Trust(r.authority)
	return p, nil
}
