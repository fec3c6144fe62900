package pool

import (
	"cmp"
	"hash/fnv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

const (
	// startTimeout is how long a Pod may take to run, with nothing known to be wrong, before it counts as failed.
	startTimeout = 15 * time.Minute
	// usualAttachTime is how long a running Pod may go without an answer from its runner before that is news.
	usualAttachTime = 5 * time.Second
	// unreachableTimeout is how long such a Pod is kept. It outlasts a restart of the kubelet or the API server.
	unreachableTimeout = 45 * time.Second
)

// Goal is what a Tool's pool should hold.
type Goal struct {
	Settings sandboxpod.Settings
	// Plan may be nil if Size is 0.
	Plan *plan.Plan
	Size int
}

// Member is an unclaimed Pod, and what its link knows.
type Member struct {
	Pod  *corev1.Pod
	Link link.View
	// NodeSilent says that its node does not answer.
	NodeSilent bool
}

// FirstReady returns the first of the members that can take a call of the plan, or nil.
func FirstReady(members []Member, settings sandboxpod.Settings, p *plan.Plan, now time.Time) *corev1.Pod {
	goal, hash := Goal{Settings: settings, Plan: p}, settings.Hash(p.Shape)
	for _, m := range members {
		if assess(m, goal, hash, now).obstacle == nil {
			return m.Pod
		}
	}
	return nil
}

// standing is how a member stands.
type standing struct {
	Member
	// obstacle is nil if the Pod can be claimed.
	obstacle *sandboxpod.Obstacle
	// ageing says that it is time to start the Pod's successor.
	ageing bool
	// changesAt is when the standing will change by itself.
	changesAt time.Time
}

func (s standing) failed(now time.Time) bool { return s.obstacle != nil && s.obstacle.IsFinal(now) }

func (s standing) useless() bool { return s.obstacle != nil && s.obstacle.Replace }

// assess judges a member. hash is that of the Pods that the goal calls for.
func assess(m Member, goal Goal, hash string, now time.Time) standing {
	lifetime, created := goal.Settings.WarmLifetime, m.Pod.CreationTimestamp.Time
	outdated := hash == "" || m.Pod.Annotations[sandboxpod.ShapeKey] != hash || !now.Before(created.Add(lifetime))
	if outdated || m.Link.Restarted || m.Link.Used || m.Link.PodGone {
		return standing{Member: m, obstacle: &sandboxpod.Obstacle{Replace: true}}
	}
	// Spread over a tenth of the lifetime, so that a pool filled at once is not replaced at once.
	spread := fnv.New32a()
	spread.Write([]byte(m.Pod.UID))
	agesAt := created.Add(lifetime*8/10 + lifetime/10/1000*time.Duration(spread.Sum32()%1000))

	s := standing{Member: m, ageing: !now.Before(agesAt), changesAt: agesAt}
	if s.ageing {
		s.changesAt = created.Add(lifetime)
	}
	var again time.Time
	if s.obstacle, again = obstacleOf(m, goal, now); s.obstacle != nil {
		s.changesAt = earliest(s.changesAt, again, s.obstacle.Final)
	}
	return s
}

// obstacleOf says what keeps a Pod of the right shape from a call, and when that changes by itself.
func obstacleOf(m Member, goal Goal, now time.Time) (_ *sandboxpod.Obstacle, again time.Time) {
	pod, created := m.Pod, m.Pod.CreationTimestamp.Time
	obstacle := sandboxpod.Diagnose(pod)
	if obstacle != nil && obstacle.Replace {
		rejected := pod.DeletionTimestamp == nil && pod.Labels[sandboxpod.Label] != "" && sandboxpod.ImageVolumeFailure(pod) == ""
		if rejected && now.Sub(created) < 10*time.Second {
			// A node that rejects each Pod as it comes must not be sent a stream of them.
			return sandboxpod.Hopeless(&obstacle.Failure), time.Time{}
		}
		return obstacle, time.Time{}
	}
	if altered := goal.Settings.Altered(pod, goal.Plan.Shape); altered != nil {
		return sandboxpod.Hopeless(altered), time.Time{}
	}
	switch notReady, since := sandboxpod.NotReady(pod); {
	case m.NodeSilent && !m.Link.Responsive:
		// With nowhere else to go, the Pod gets as long as one that cannot be attached, and then the pool backs off.
		if obstacle = sandboxpod.OnSilentNode(pod); !obstacle.Replace && now.Sub(created) >= usualAttachTime {
			obstacle.Reason, obstacle.Final = v1alpha1.ReasonRunnerUnreachable, created.Add(unreachableTimeout)
			return obstacle, time.Time{}
		}
		return obstacle, created.Add(usualAttachTime)
	case obstacle != nil && !obstacle.Stuck():
		obstacle = sandboxpod.Waiting(v1alpha1.ReasonStarting, "a Pod did not start within %v", startTimeout)
		obstacle.Final = created.Add(startTimeout)
		return obstacle, time.Time{}
	case obstacle != nil:
		obstacle.Final = earliest(obstacle.Final, obstacle.FinalInPool)
		return obstacle, time.Time{}
	case notReady != nil:
		return outOfReach(m, notReady.Message, since, now)
	case !m.Link.Responsive:
		why := "cannot attach to Pod " + pod.Name + ": " + cmp.Or(m.Link.Problem, "its runner does not answer")
		return outOfReach(m, why, cmp.Or(m.Link.UnresponsiveSince, now), now)
	}
	if obstacle, again = sandboxpod.Unsealed(pod, m.Link.Seal, m.Link.UnsealedSince, now); obstacle != nil {
		return obstacle, again
	}
	return sandboxpod.NotWaiting(pod, goal.Plan, m.Link.Prestart), time.Time{}
}

// outOfReach is the obstacle of a Pod that runs, as far as its status says, and has not been heard from since a time.
func outOfReach(m Member, why string, since, now time.Time) (_ *sandboxpod.Obstacle, again time.Time) {
	if usual := since.Add(usualAttachTime); now.Before(usual) {
		return sandboxpod.Starting(m.Pod), usual
	}
	obstacle, givenUp := sandboxpod.Waiting(v1alpha1.ReasonRunnerUnreachable, "%s", why), since.Add(unreachableTimeout)
	if m.Link.Instance == "" {
		// It was never reached, so another Pod may fare no better, and the pool should back off.
		obstacle.Final = givenUp
	} else {
		obstacle.Replace = !now.Before(givenUp)
	}
	return obstacle, givenUp
}

// earliest ignores zero times.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
