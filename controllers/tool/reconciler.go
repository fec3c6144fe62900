package tool

import (
	"cmp"
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/binding"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/nodes"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/pool"
	"github.com/toolcell/toolcell/internal/manager/queue"
	"github.com/toolcell/toolcell/internal/manager/rules"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// statusDelay is how long a Tool's status waits after a claim, so that its write competes with neither the commit nor the
// result of a short call.
const statusDelay = 100 * time.Millisecond

// Reconciler reconciles Tools. All of its exported fields are required.
type Reconciler struct {
	// Client reads from the cache.
	Client   client.Client
	Settings sandboxpod.Settings
	Rules    rules.Reader
	Queue    *queue.Queue
	Pods     *binding.Pods
	Links    *link.Links
	Nodes    *nodes.Monitor
	// Wake asks for a reconcile. It must not block.
	Wake func(types.NamespacedName)

	// pools holds a *pool.Pool by Tool. Only the Tool's own reconcile uses it.
	pools sync.Map
}

// snapshot is all that a decision about one Tool rests on.
type snapshot struct {
	// tool is nil once it is deleted, or about to be.
	tool *v1alpha1.Tool
	// refusal is what would refuse every call, and overMaxWarm why the pool is kept smaller than the Tool asks.
	refusal, overMaxWarm *plan.Failure
	goal                 pool.Goal
	// unchecked says that the Tool starts ahead of its calls, and that this version has not been seen to. onlyToCheck
	// says that the goal's one Pod is for that alone.
	unchecked, onlyToCheck bool
	proxyIP                string
	routes                 []plan.Route
	members                []pool.Member
	// prestart is the order for every Pod of the pool, or nil if the Tool needs none.
	prestart *wire.Prestart
}

// warmReady counts the Pods that calls may take.
func (s snapshot) warmReady(decision pool.Decision) int {
	if s.onlyToCheck {
		return 0
	}
	return decision.Ready
}

// +kubebuilder:rbac:groups=toolcell.dev,resources=tools,verbs=get;list;watch
// +kubebuilder:rbac:groups=toolcell.dev,resources=tools/status,verbs=update

// Reconcile plans a call of the Tool, tends its pool, and writes its status. It returns when to come back if nothing
// happens before, or the zero time.
func (r *Reconciler) Reconcile(ctx context.Context, key types.NamespacedName) (time.Time, error) {
	s, err := r.observe(ctx, key)
	if err != nil {
		return time.Time{}, err
	}
	stored, _ := r.pools.LoadOrStore(key, &pool.Pool{})
	p := stored.(*pool.Pool)
	decision := p.Decide(s.members, r.Pods.RecentClaims(key), s.goal, time.Now())

	r.attach(s, decision.Keep)
	r.Queue.WarmReady(key, s.warmReady(decision))
	for _, pod := range decision.Remove {
		if err := r.Pods.DeleteUnclaimed(ctx, pod); err != nil {
			r.Queue.StartForPool(key, decision.Starting, 0)
			return time.Time{}, err
		}
	}
	decision = r.fill(ctx, key, s, p, decision)

	if s.tool == nil {
		r.pools.Delete(key)
		r.Pods.ForgetTool(key)
		return time.Time{}, nil
	}
	if quiet := decision.LastClaim.Add(statusDelay); time.Now().Before(quiet) {
		return quiet, nil
	}
	if status := statusOf(s, decision); !equality.Semantic.DeepEqual(status, s.tool.Status) {
		updated := s.tool.DeepCopy()
		updated.Status = status
		err = r.Client.Status().Update(ctx, updated)
	}
	return decision.Again, err
}

func (r *Reconciler) observe(ctx context.Context, key types.NamespacedName) (s snapshot, _ error) {
	unclaimed, err := r.Pods.Unclaimed(ctx, key)
	if err != nil {
		return s, err
	}
	for _, pod := range unclaimed {
		s.members = append(s.members, pool.Member{Pod: pod, Link: r.Links.View(pod.UID, ""), NodeSilent: r.Nodes.IsStranded(pod)})
	}

	// The Tool is looked for first, since the rules of one that is gone may have gone with its namespace.
	var found v1alpha1.Tool
	if err := r.Client.Get(ctx, key, &found); err != nil || found.DeletionTimestamp != nil {
		return s, client.IgnoreNotFound(err)
	}
	from, err := r.Rules.Read(ctx, r.Client, key.Namespace, key.Name)
	if err != nil || from.Tool == nil {
		return s, err
	}
	s.tool = from.Tool
	p, refusal := from.PlanTool()
	if refusal == nil && p.Network != nil {
		network, err := r.Rules.ReadNetwork(ctx, r.Client, r.Settings.WarmPod(s.tool, p))
		if err != nil {
			return s, err
		}
		credentials, err := r.Rules.ReadCredentials(ctx, r.Client, p)
		if err != nil {
			return s, err
		}
		s.proxyIP, s.routes, refusal = network.ProxyIP, p.Routes(), cmp.Or(network.Refusal, credentials.Refusal)
	}
	if s.refusal = refusal; refusal == nil {
		s.goal = pool.Goal{Settings: r.Settings, Plan: p}
		s.goal.Size, s.overMaxWarm = from.Policies.Warm(s.tool.Spec.Warm)
		s.prestart = p.PrestartOrder()
		s.unchecked = p.StartsAhead() && s.tool.Status.CheckedRevision != p.Shape.Revision
		if s.onlyToCheck = s.unchecked && s.goal.Size == 0; s.onlyToCheck {
			s.goal.Size = 1
		}
	}
	return s, nil
}

// attach links the pool's Pods ahead of their calls, has them check their seals and prestart their tools, and has the
// nodes of those that do not answer watched.
func (r *Reconciler) attach(s snapshot, pods []*corev1.Pod) {
	for _, pod := range pods {
		if !r.Links.View(pod.UID, "").Responsive {
			r.Nodes.Await(pod)
		}
		if sandboxpod.Diagnose(pod) == nil {
			r.Links.Follow(pod, link.Want{Seal: r.Settings.SealOrder(pod, s.proxyIP), Prestart: s.prestart})
		}
	}
}

// fill creates as many of the missing Pods as the queue has starts for. The queue wakes the Tool for the rest.
func (r *Reconciler) fill(ctx context.Context, key types.NamespacedName, s snapshot, p *pool.Pool, decision pool.Decision) pool.Decision {
	for range r.Queue.StartForPool(key, decision.Starting, decision.Missing) {
		pod := sandboxpod.Avoiding(r.Settings.WarmPod(s.tool, s.goal.Plan), r.Nodes.Silent())
		if obstacle := r.Pods.Create(ctx, pod); obstacle != nil {
			r.Queue.StartForPool(key, decision.Starting, 0)
			return p.Refused(decision, obstacle, time.Now())
		}
		decision = p.Created(decision, pod.Name, time.Now())
	}
	return decision
}
