package pool

import (
	"hash/fnv"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

// slowStart is how long a Pod may take to become ready, with nothing known to be wrong, before it counts as failed.
const slowStart = 15 * time.Minute

// Goal is what a Tool's pool should hold.
type Goal struct {
	Settings sandboxpod.Settings
	// Plan may be nil if Size is 0.
	Plan *plan.Plan
	Size int
}

// member is an unclaimed Pod, and how it stands.
type member struct {
	pod *corev1.Pod
	// obstacle is nil if the Pod can be claimed.
	obstacle *sandboxpod.Obstacle
	// ageing says that it is time to start the Pod's successor.
	ageing bool
	// change is when the Pod's standing will change by itself.
	change time.Time
}

func (m member) failed(now time.Time) bool {
	return m.obstacle != nil && !m.obstacle.Final.IsZero() && !now.Before(m.obstacle.Final)
}

func (m member) useless(now time.Time) bool {
	return m.failed(now) || (m.obstacle != nil && m.obstacle.Replace)
}

// assess judges a Pod. hash is that of the Pods that the goal calls for.
func assess(pod *corev1.Pod, view link.View, goal Goal, hash string, now time.Time) member {
	lifetime, created := goal.Settings.WarmLifetime, pod.CreationTimestamp.Time
	if pod.Annotations[sandboxpod.ShapeKey] != hash || !now.Before(created.Add(lifetime)) || view.Restarted || view.Taken {
		return member{pod: pod, obstacle: &sandboxpod.Obstacle{Replace: true}}
	}
	// Spread over a tenth of the lifetime, so that a pool filled at once is not replaced at once.
	spread := fnv.New32a()
	spread.Write([]byte(pod.UID))
	ageing := created.Add(lifetime*8/10 + lifetime/10/1000*time.Duration(spread.Sum32()%1000))

	m := member{pod: pod, ageing: !now.Before(ageing), change: ageing, obstacle: sandboxpod.Diagnose(pod)}
	if m.ageing {
		m.change = created.Add(lifetime)
	}
	unsealed, again := sandboxpod.Unsealed(pod, view.Seal, view.UnsealedSince, now)
	switch altered := goal.Settings.Altered(pod, goal.Plan.Shape); {
	case m.obstacle != nil && m.obstacle.Replace:
		if pod.DeletionTimestamp == nil && now.Sub(created) < 10*time.Second {
			// A node that rejects each Pod as it comes must not be sent a stream of them.
			m.obstacle = sandboxpod.Hopeless(&m.obstacle.Failure)
		}
		return m
	case altered != nil:
		m.obstacle = sandboxpod.Hopeless(altered)
	case m.obstacle != nil:
		m.obstacle.Final = earliest(m.obstacle.Final, m.obstacle.FinalInPool)
	case !view.Connected:
		m.obstacle = sandboxpod.Starting(pod)
	case unsealed != nil:
		m.obstacle, m.change = unsealed, earliest(m.change, again)
	default:
		return m
	}
	if !m.obstacle.Stuck() && sandboxpod.ToolStatus(pod).State.Running == nil {
		m.obstacle = sandboxpod.Waiting(v1alpha1.ReasonStarting, "a Pod did not start within %v", slowStart)
		m.obstacle.Final = created.Add(slowStart)
	}
	m.change = earliest(m.change, m.obstacle.Final)
	return m
}

// survey is what a pool holds, and what to do about it.
type survey struct {
	keep, remove []member
	// fresh counts the kept Pods that need no successor yet.
	fresh, ready int
	failure      *plan.Failure
	stuck        *plan.Failure
	change       time.Time
}

func take(members []member, size int, now time.Time) survey {
	// The best come first: ready before starting, and young before ageing.
	rank := func(m member) (rank int) {
		if m.obstacle != nil {
			rank += 2
		}
		if m.ageing {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(members, func(a, b member) int { return rank(a) - rank(b) })

	var s survey
	for _, m := range members {
		ready := m.obstacle == nil
		switch {
		case m.failed(now):
			s.failure, s.remove = &m.obstacle.Failure, append(s.remove, m)
		// An ageing Pod serves on until its successor is ready.
		case m.useless(now), s.fresh >= size && !m.ageing, m.ageing && (!ready || s.ready >= size):
			s.remove = append(s.remove, m)
		default:
			s.keep, s.change = append(s.keep, m), earliest(s.change, m.change)
			if !m.ageing {
				s.fresh++
			}
			if ready {
				s.ready++
			} else if m.obstacle.Stuck() {
				s.stuck = &m.obstacle.Failure
			}
		}
	}
	return s
}

// earliest ignores a zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
