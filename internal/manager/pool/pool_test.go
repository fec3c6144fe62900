package pool_test

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/pool"
)

func TestASlowImageCostsNoFurtherPodsAndFreesItsStarts(t *testing.T) {
	c := newCluster(t, 20)
	c.tend(20, 0)
	d := c.tend(0, 0)
	c.now = d.Again
	if later := c.tend(0, 0); d.Starting != 20 || later.Starting != 0 {
		t.Errorf("%d Pods count as starting at first, and %d later", d.Starting, later.Starting)
	}
	c.pass(10 * time.Minute)
	c.tend(0, 0)
	c.start(running)
	c.tend(0, 20)
}

func TestAPodThatNeverStartsIsMadeAgain(t *testing.T) {
	c := newCluster(t, 1)
	c.tend(1, 0)
	c.pass(15 * time.Minute)
	c.now = c.tend(0, 0).Again
	c.tend(1, 0)
}

func TestAPodOutOfReachIsNotClaimedAndIsGivenUp(t *testing.T) {
	for name, test := range map[string]struct {
		change   func(*pool.Member, time.Time)
		says     string
		backsOff bool
	}{
		"its runner is late": {change: func(m *pool.Member, now time.Time) {
			m.Link.Responsive, m.Link.UnresponsiveSince = false, now
		}, says: "does not answer"},
		"its node has stopped reporting": {change: func(m *pool.Member, now time.Time) {
			m.Pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(now)}}
		}, says: "not Ready"},
		"it was never attached": {change: func(m *pool.Member, now time.Time) {
			m.Link = link.View{UnresponsiveSince: now, Problem: "forbidden"}
		}, says: "forbidden", backsOff: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := newFullCluster(t, 1)
			if test.change(&c.members[0], c.now); c.claim() != nil {
				t.Fatal("it was claimed")
			}
			c.now = c.tend(0, 0).Again
			d := c.tend(0, 0)
			if d.Stuck == nil || d.Stuck.Reason != v1alpha1.ReasonRunnerUnreachable || !strings.Contains(d.Stuck.Message, test.says) {
				t.Fatalf("the pool waits for %+v", d.Stuck)
			}
			if c.now = d.Again; test.backsOff {
				c.now = c.tend(0, 0).Again
			}
			c.tend(1, 0)
			c.holds(1)
		})
	}
}

// failPulls fails the Pods that are starting, and returns how long the pool then waits.
func (c *cluster) failPulls(ready int) time.Duration {
	c.t.Helper()
	c.start(badImage)
	c.now = c.tend(0, ready).Again
	state := c.tend(0, ready)
	if state.Failure == nil || state.Failure.Reason != v1alpha1.ReasonImageUnavailable {
		c.t.Fatalf("the failure is %v, want ImageUnavailable", state.Failure)
	}
	c.holds(ready)
	return state.Again.Sub(c.now)
}

func TestBrokenImageBacksOffAndThenTriesOnePod(t *testing.T) {
	for name, ready := range map[string]int{"in an empty pool": 0, "beside a Pod from before the image broke": 1} {
		t.Run(name, func(t *testing.T) {
			c := newFullCluster(t, ready)
			c.goal.Size = 5
			c.tend(5-ready, ready)
			for _, seconds := range []time.Duration{5, 10, 20, 40, 80, 160, 300, 300} {
				wait := c.failPulls(ready)
				if wait != seconds*time.Second {
					t.Fatalf("the pool waits %v, want %v", wait, seconds*time.Second)
				}
				c.pass(wait - time.Millisecond)
				c.tend(0, ready)
				c.pass(time.Millisecond)
				c.tend(1, ready)
				c.tend(0, ready)
			}
			c.start(running)
			if state := c.tend(4-ready, ready+1); state.Failure != nil {
				t.Errorf("after a Pod has started, the failure is %v", state.Failure)
			}
		})
	}
}

func TestAgeingPodsDoNotMultiplyTheProbe(t *testing.T) {
	c := newFullCluster(t, 3)
	c.pass(lifetime * 9 / 10)
	c.tend(3, 3)
	c.pass(c.failPulls(3))
	c.tend(1, 3)
	c.tend(0, 3)
}

func TestBackoffEnds(t *testing.T) {
	broken := func(t *testing.T) *cluster {
		t.Helper()
		c := newFullCluster(t, 1)
		c.goal.Size = 3
		c.tend(2, 1)
		c.failPulls(1)
		return c
	}
	t.Run("when the Tool is edited", func(t *testing.T) {
		c := broken(t)
		c.setImage("mended")
		c.tend(3, 0)
	})
	t.Run("when the pool lacks nothing", func(t *testing.T) {
		c := broken(t)
		c.goal.Size = 1
		c.pass(time.Minute)
		if state := c.tend(0, 1); state.Failure != nil {
			t.Errorf("the failure is %v", state.Failure)
		}
	})
	t.Run("when a call takes the probe as soon as it is ready", func(t *testing.T) {
		c := broken(t)
		c.claim()
		c.pass(time.Minute)
		c.tend(1, 0)
		c.start(running)
		c.claim()
		c.pass(time.Second)
		c.tend(3, 0)
	})
}

func TestRefusedCreateIsTriedOnceAndShown(t *testing.T) {
	for message, want := range map[string]v1alpha1.Reason{"exceeded quota: small": v1alpha1.ReasonQuotaExceeded, "not here": v1alpha1.ReasonPodRejected} {
		t.Run(message, func(t *testing.T) {
			c := newCluster(t, 3)
			c.refusal = apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New(message))
			state := c.tend(1, 0)
			if shown := cmp.Or(state.Failure, state.Stuck); shown == nil || shown.Reason != want || !state.Again.After(c.now) {
				t.Errorf("got %+v, want %s and a time to try again", state, want)
			}
		})
	}
}

func TestAgeingPodsServeUntilTheirSuccessorsAreReady(t *testing.T) {
	c := newFullCluster(t, 3)
	born := c.now
	if again := c.tend(0, 3).Again.Sub(born); again < lifetime*8/10 || again > lifetime*9/10 {
		t.Fatalf("the pool looks again after %v", again)
	}
	c.pass(lifetime * 9 / 10)
	c.tend(3, 3)
	c.tend(0, 3)
	if pod := c.claim(); pod == nil || !pod.CreationTimestamp.Time.Equal(born) {
		t.Fatal("no ageing Pod was claimed")
	}
	c.start(running)
	c.tend(0, 3)
	c.holds(3)
	if slices.ContainsFunc(c.members, func(m pool.Member) bool { return m.Pod.CreationTimestamp.Time.Equal(born) }) {
		t.Error("an ageing Pod was kept beside its successor")
	}
}

func TestUnfitPodsAreReplacedAndNeverClaimed(t *testing.T) {
	for name, change := range map[string]func(*cluster){
		"at the end of their lifetime": func(c *cluster) { c.pass(lifetime) },
		"when the Tool changes":        func(c *cluster) { c.setImage("other") },
		"when the runner changes":      func(c *cluster) { c.goal.Settings.RunnerImage = "other" },
	} {
		t.Run(name, func(t *testing.T) {
			c := newFullCluster(t, 2)
			change(c)
			if c.claim() != nil {
				t.Error("a Pod was claimed")
			}
			c.tend(2, 0)
			c.tend(0, 0)
			c.holds(2)
		})
	}
}

func TestRefillWaitsAfterAClaim(t *testing.T) {
	c := newFullCluster(t, 2)
	c.claim()
	c.tend(0, 1)
	wait := c.tend(0, 1).Again.Sub(c.now)
	if wait <= 0 || wait > time.Second {
		t.Fatalf("the refill waits %v", wait)
	}
	c.pass(wait)
	c.tend(1, 1)
}

func TestScalingDownKeepsTheReadyPods(t *testing.T) {
	c := newFullCluster(t, 2)
	c.goal.Size = 5
	c.tend(3, 2)
	for _, size := range []int{3, 2, 1, 0} {
		c.goal.Size = size
		c.tend(0, min(size, 2))
		c.holds(size)
	}
}
