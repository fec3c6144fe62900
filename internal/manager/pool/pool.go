package pool

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

const (
	// refillDelay is how long the place of a claimed Pod stays empty. Starting a Pod takes more CPU than most calls do,
	// and must not compete with the call that caused it.
	refillDelay = 200 * time.Millisecond
	// After a failure the pool waits, twice as long each time, and then tries one Pod.
	firstBackoff, longestBackoff = 5 * time.Second, 5 * time.Minute
	// retryInterval is how soon to ask again for a Pod that was refused for now. A quota's events say when it has
	// room, so quotaRecheck is only for one that was missed.
	retryInterval, quotaRecheck = 2 * time.Second, 30 * time.Second
)

// Pool is what is remembered of one Tool's pool between reconciles: its back-off and its last refusal. The zero value is a new pool.
type Pool struct {
	hash    string
	failure *plan.Failure
	backoff time.Duration
	retryAt time.Time
	// probe names the last Pod created. Only its start ends a back-off: a Pod from before the failure proves nothing.
	probe string
	// refusal is why a Pod was last refused for now, at refusedAt.
	refusal   *plan.Failure
	refusedAt time.Time
}

// Decision is how a pool stands, and what to do about it.
type Decision struct {
	// Keep are the Pods to keep linked, Remove those to delete, and Missing is how many to create.
	Keep, Remove []*corev1.Pod
	Missing      int
	// Ready counts the kept Pods that can be claimed, and Starting those that take one of the cluster's starts.
	Ready, Starting int
	// Failure is why the pool has backed off, and Stuck what it waits for.
	Failure, Stuck *plan.Failure
	// LastClaim is when a Pod was last claimed, if that was lately.
	LastClaim time.Time
	// Again is when to decide again, if nothing happens before.
	Again time.Time
}

// Decide surveys the members, oldest first. claims says when Pods were lately claimed, by their names.
func (p *Pool) Decide(members []Member, claims map[string]time.Time, goal Goal, now time.Time) Decision {
	hash := ""
	if goal.Size > 0 {
		hash = goal.Settings.Hash(goal.Plan.Shape)
	}
	var standings []standing
	for _, m := range members {
		standings = append(standings, assess(m, goal, hash, now))
	}
	s := surveyOf(standings, goal.Size, now)
	allReady := len(s.keep) == s.ready

	probeStarted := !claims[p.probe].IsZero() || slices.ContainsFunc(s.keep, func(m standing) bool { return m.Pod.Name == p.probe && m.obstacle == nil })
	switch mayRetry := !now.Before(p.retryAt); {
	case s.failure != nil && mayRetry:
		p.backOff(s.failure, now)
	case hash != p.hash, probeStarted, mayRetry && allReady && s.fresh >= goal.Size:
		p.failure, p.backoff, p.retryAt = nil, 0, time.Time{}
	}
	p.hash = hash

	d := Decision{
		Keep: podsOf(s.keep), Remove: podsOf(s.remove), Missing: goal.Size - s.fresh,
		Ready: s.ready, Starting: s.starting, Failure: p.failure, Stuck: s.stuck, Again: s.changesAt,
	}
	for _, at := range claims {
		if at.After(d.LastClaim) {
			d.LastClaim = at
		}
		if refill := at.Add(refillDelay); now.Before(refill) {
			d.Missing, d.Again = d.Missing-1, earliest(d.Again, refill)
		}
	}
	switch d.Missing = max(d.Missing, 0); {
	case d.Missing > 0 && now.Before(p.refusedAt.Add(retryInterval)):
		d.Missing, d.Stuck, d.Again = 0, p.refusal, earliest(d.Again, p.refusedAt.Add(retryInterval))
	case p.failure == nil:
	case now.Before(p.retryAt):
		d.Missing, d.Again = 0, earliest(d.Again, p.retryAt)
	case allReady:
		d.Missing = min(d.Missing, 1)
	default:
		d.Missing = 0
	}
	return d
}

// Created records a Pod that was created, and returns the decision with it counted.
func (p *Pool) Created(d Decision, pod string, now time.Time) Decision {
	p.probe = pod
	d.Missing, d.Starting, d.Again = d.Missing-1, d.Starting+1, earliest(d.Again, now.Add(sandboxpod.SlowStart))
	return d
}

// Refused records that a Pod could not be created, and returns the decision with the cause and the time to try again.
func (p *Pool) Refused(d Decision, obstacle *sandboxpod.Obstacle, now time.Time) Decision {
	if !obstacle.Hopeless {
		p.refusal, p.refusedAt = &obstacle.Failure, now
	}
	switch d.Missing = 0; {
	case obstacle.Hopeless:
		p.backOff(&obstacle.Failure, now)
		d.Failure, d.Again = p.failure, earliest(d.Again, p.retryAt)
	case obstacle.Reason == v1alpha1.ReasonQuotaExceeded:
		d.Stuck, d.Again = &obstacle.Failure, earliest(d.Again, now.Add(quotaRecheck))
	default:
		d.Stuck, d.Again = &obstacle.Failure, earliest(d.Again, now.Add(retryInterval))
	}
	return d
}

func (p *Pool) backOff(failure *plan.Failure, now time.Time) {
	p.backoff = min(max(2*p.backoff, firstBackoff), longestBackoff)
	p.failure, p.retryAt, p.probe = failure, now.Add(p.backoff), ""
}

func podsOf(members []standing) (pods []*corev1.Pod) {
	for _, m := range members {
		pods = append(pods, m.Pod)
	}
	return pods
}
