package pool

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

const (
	// quiet is how long the place of a claimed Pod stays empty. Starting a Pod takes more CPU than most calls do,
	// and must not compete with the call that caused it.
	quiet = 200 * time.Millisecond
	// cacheLag is how long the cache may take to show a write.
	cacheLag = time.Minute
	// After a failure the pool waits, twice as long each time, and then tries one Pod.
	firstBackoff, longestBackoff = 5 * time.Second, 5 * time.Minute
	// retryInterval is how often to ask again for a Pod that a quota refused.
	retryInterval = 2 * time.Second
)

// Pods is how the pool reads and writes the cluster.
type Pods interface {
	// Warm lists, from the cache, the Pods made for a Tool that no execution has claimed. They must not be modified.
	Warm(ctx context.Context, tool types.NamespacedName) ([]corev1.Pod, error)
	Create(ctx context.Context, pod *corev1.Pod) error
	// Replace and Delete fail with a conflict unless the Pod is still as given.
	Replace(ctx context.Context, pod, with *corev1.Pod) error
	Delete(ctx context.Context, pod *corev1.Pod) error
	View(types.UID) link.View
}

// Pools holds the pool of every Tool. It is safe for concurrent use.
type Pools struct {
	pods  Pods
	clock clock.PassiveClock

	mu     sync.Mutex
	byTool map[types.NamespacedName]*pool
}

type pool struct {
	// created holds, by name, the Pods that the cache has yet to show.
	created map[string]time.Time
	// claimed and deleted hold, by name, the Pods that it may still show as the pool's.
	claimed, deleted map[string]time.Time

	hash    string
	failure *plan.Failure
	backoff time.Duration
	retry   time.Time
	// probe names the last Pod created. Only its start ends a back-off: a Pod from before the failure proves nothing.
	probe string
}

// New returns empty pools.
func New(pods Pods, clock clock.PassiveClock) *Pools {
	return &Pools{pods: pods, clock: clock, byTool: map[types.NamespacedName]*pool{}}
}

// with runs f on a Tool's pool, under the lock.
func (ps *Pools) with(tool types.NamespacedName, f func(*pool)) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.byTool[tool] == nil {
		ps.byTool[tool] = &pool{created: map[string]time.Time{}, claimed: map[string]time.Time{}, deleted: map[string]time.Time{}}
	}
	f(ps.byTool[tool])
}

// Saw tells the pool that the cache has shown one of its Pods.
func (ps *Pools) Saw(tool types.NamespacedName, pod string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p := ps.byTool[tool]; p != nil {
		delete(p.created, pod)
	}
}

// Forget drops what is remembered of a Tool that is gone.
func (ps *Pools) Forget(tool types.NamespacedName) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	delete(ps.byTool, tool)
}

// unclaimed lists a Tool's Pods, oldest first.
func (ps *Pools) unclaimed(ctx context.Context, tool types.NamespacedName) (pods []*corev1.Pod, _ error) {
	cached, err := ps.pods.Warm(ctx, tool)
	ps.with(tool, func(p *pool) {
		for i := range cached {
			if name := cached[i].Name; p.claimed[name].IsZero() && p.deleted[name].IsZero() {
				pods = append(pods, &cached[i])
			}
		}
	})
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return pods, err
}

// Claim gives the execution a ready Pod, or returns nil if there is none. It calls permit with each Pod's name before
// it tries for that Pod. After an error, the last of those may have become the execution's.
func (ps *Pools) Claim(ctx context.Context, execution *v1alpha1.ToolExecution, goal Goal, permit func(pod string) bool) (*corev1.Pod, error) {
	tool := types.NamespacedName{Namespace: execution.Namespace, Name: execution.Spec.ToolRef.Name}
	pods, err := ps.unclaimed(ctx, tool)
	if err != nil || len(pods) == 0 {
		return nil, err
	}
	hash := goal.Settings.Hash(goal.Plan.Shape)
	for _, pod := range pods {
		now, free := ps.clock.Now(), false
		if assess(pod, ps.pods.View(pod.UID), goal, hash, now).obstacle != nil {
			continue
		}
		ps.with(tool, func(p *pool) {
			if free = p.claimed[pod.Name].IsZero(); free {
				p.claimed[pod.Name] = now
			}
		})
		if !free {
			continue
		}
		permitted, claimed := permit(pod.Name), sandboxpod.Claim(pod, execution)
		if permitted {
			if err = ps.pods.Replace(ctx, pod, claimed); err == nil {
				ps.with(tool, func(p *pool) {
					if pod.Name == p.probe {
						p.resume()
					}
				})
				return claimed, nil
			}
		}
		ps.with(tool, func(p *pool) { delete(p.claimed, pod.Name) })
		if !permitted || (!apierrors.IsConflict(err) && !apierrors.IsNotFound(err)) {
			return nil, err
		}
	}
	return nil, nil
}

// State is how a pool stands.
type State struct {
	// Pods are those to keep linked, and Ready counts the ones that can be claimed.
	Pods  []*corev1.Pod
	Ready int
	// Failure is why the pool has backed off, and Stuck what it waits for.
	Failure, Stuck *plan.Failure
	// Claimed is when a Pod was last claimed, if that was lately.
	Claimed time.Time
	// Again is when to tend the pool again, if nothing happens before.
	Again time.Time
}

// Tend deletes the Pods that a pool should not hold, and creates those that it lacks. tool may be nil if the goal is empty.
func (ps *Pools) Tend(ctx context.Context, key types.NamespacedName, tool *v1alpha1.Tool, goal Goal) (State, error) {
	now, hash := ps.clock.Now(), ""
	if goal.Size > 0 {
		hash = goal.Settings.Hash(goal.Plan.Shape)
	}
	// Read before the cache is, so that a Pod which arrives in between is not missed by both.
	var unseen map[string]time.Time
	ps.with(key, func(p *pool) {
		for _, writes := range []map[string]time.Time{p.created, p.claimed, p.deleted} {
			maps.DeleteFunc(writes, func(_ string, at time.Time) bool { return now.Sub(at) > cacheLag })
		}
		unseen = maps.Clone(p.created)
	})
	pods, err := ps.unclaimed(ctx, key)
	if err != nil {
		return State{}, err
	}
	var members []member
	for _, pod := range pods {
		delete(unseen, pod.Name)
		members = append(members, assess(pod, ps.pods.View(pod.UID), goal, hash, now))
	}
	s := take(members, goal.Size, now)

	state := State{Ready: s.ready, Stuck: s.stuck, Again: s.change}
	for _, m := range s.keep {
		state.Pods = append(state.Pods, m.pod)
	}
	for _, at := range unseen {
		state.Again = earliest(state.Again, at.Add(cacheLag+time.Second))
	}
	var missing int
	ps.with(key, func(p *pool) {
		starting := len(s.keep)+len(unseen) > s.ready
		p.learn(hash, s, s.fresh >= goal.Size && !starting, now)
		missing = p.toCreate(goal.Size, s.fresh+len(unseen), starting, &state, now)
	})
	for _, m := range s.remove {
		if err := ps.pods.Delete(ctx, m.pod); err != nil {
			return state, err
		}
		ps.with(key, func(p *pool) { p.deleted[m.pod.Name] = now })
	}
	for range missing {
		if created, err := ps.create(ctx, key, goal.Settings.WarmPod(tool, goal.Plan), &state); !created {
			return state, err
		}
	}
	return state, nil
}

// learn starts or ends the back-off.
func (p *pool) learn(hash string, s survey, full bool, now time.Time) {
	probed := slices.ContainsFunc(s.keep, func(m member) bool { return m.pod.Name == p.probe && m.obstacle == nil })
	switch {
	case s.failure != nil && !now.Before(p.retry):
		p.fail(s.failure, now)
	case hash != p.hash || probed || (full && !now.Before(p.retry)):
		p.resume()
	}
	p.hash = hash
}

func (p *pool) resume() { p.failure, p.backoff, p.retry = nil, 0, time.Time{} }

func (p *pool) fail(failure *plan.Failure, now time.Time) {
	p.backoff = min(max(2*p.backoff, firstBackoff), longestBackoff)
	p.failure, p.retry, p.probe = failure, now.Add(p.backoff), ""
}

// toCreate is how many Pods to create at this moment.
func (p *pool) toCreate(size, have int, starting bool, state *State, now time.Time) int {
	for _, at := range p.claimed {
		if at.After(state.Claimed) {
			state.Claimed = at
		}
		if refill := at.Add(quiet); now.Before(refill) {
			have, state.Again = have+1, earliest(state.Again, refill)
		}
	}
	switch state.Failure = p.failure; {
	case p.failure == nil:
		return size - have
	case now.Before(p.retry):
		state.Again = earliest(state.Again, p.retry)
	case !starting:
		return min(size-have, 1)
	}
	return 0
}

func (ps *Pools) create(ctx context.Context, key types.NamespacedName, pod *corev1.Pod, state *State) (created bool, _ error) {
	now := ps.clock.Now()
	ps.with(key, func(p *pool) { p.created[pod.Name], p.probe = now, pod.Name })
	err := ps.pods.Create(ctx, pod)
	if err == nil {
		state.Again = earliest(state.Again, now.Add(cacheLag+time.Second))
		return true, nil
	}
	obstacle := sandboxpod.Refused(err)
	ps.with(key, func(p *pool) {
		delete(p.created, pod.Name)
		switch {
		case obstacle == nil:
		case obstacle.Final.IsZero():
			err, state.Stuck, state.Again = nil, &obstacle.Failure, earliest(state.Again, now.Add(retryInterval))
		default:
			p.fail(&obstacle.Failure, now)
			err, state.Failure, state.Again = nil, p.failure, earliest(state.Again, p.retry)
		}
	})
	return false, err
}
