package pool_test

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/pool"
)

func TestLaggingCacheAndSlowImageCostTwentyCreates(t *testing.T) {
	c := newCluster(t, 20)
	c.tend(20, 0)
	c.pass(30 * time.Second)
	c.tend(0, 0)
	c.cached = slices.Clone(c.live[:7])
	c.tend(0, 0)
	c.sync()
	c.pass(10 * time.Minute)
	c.tend(0, 0)
	c.start(running)
	c.tend(0, 20)
}

func TestPodThatTheCacheNeverShowsIsMadeAgain(t *testing.T) {
	c := newCluster(t, 1)
	c.clock.SetTime(c.tend(1, 0).Again)
	c.tend(1, 0)
}

// failPulls fails the Pods that are starting, and returns how long the pool then waits.
func (c *cluster) failPulls(ready int) time.Duration {
	c.t.Helper()
	c.start(badImage)
	c.clock.SetTime(c.tend(0, ready).Again)
	state := c.tend(0, ready)
	if state.Failure == nil || state.Failure.Reason != v1alpha1.ReasonImageUnavailable {
		c.t.Fatalf("the failure is %v, want ImageUnavailable", state.Failure)
	}
	c.holds(ready)
	c.sync()
	return state.Again.Sub(c.clock.Now())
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
		c.claim(c.pools, true)
		c.pass(time.Minute)
		c.sync()
		c.tend(1, 0)
		c.start(running)
		c.claim(c.pools, true)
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
			if shown := cmp.Or(state.Failure, state.Stuck); shown == nil || shown.Reason != want || !state.Again.After(c.clock.Now()) {
				t.Errorf("got %+v, want %s and a time to try again", state, want)
			}
		})
	}
}

func TestAgeingPodsServeUntilTheirSuccessorsAreReady(t *testing.T) {
	c := newFullCluster(t, 3)
	born := c.clock.Now()
	if again := c.tend(0, 3).Again.Sub(born); again < lifetime*8/10 || again > lifetime*9/10 {
		t.Fatalf("the pool looks again after %v", again)
	}
	c.pass(lifetime * 9 / 10)
	c.tend(3, 3)
	c.sync()
	c.tend(0, 3)
	if pod := c.claim(c.pools, true); pod == nil || !pod.CreationTimestamp.Time.Equal(born) {
		t.Fatal("no ageing Pod was claimed")
	}
	c.start(running)
	c.tend(0, 3)
	c.holds(3)
	if slices.ContainsFunc(c.live, func(pod corev1.Pod) bool { return pod.CreationTimestamp.Time.Equal(born) }) {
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
			if c.claim(c.pools, true) != nil {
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
	c.claim(c.pools, true)
	c.tend(0, 1)
	c.sync()
	wait := c.tend(0, 1).Again.Sub(c.clock.Now())
	if wait <= 0 || wait > time.Second {
		t.Fatalf("the refill waits %v", wait)
	}
	c.pass(wait)
	c.tend(1, 1)
}

func TestClaimThatIsNotPermittedLeavesThePod(t *testing.T) {
	c := newFullCluster(t, 1)
	if c.claim(c.pools, false) != nil || c.claim(c.pools, true) == nil {
		t.Error("want the Pod to go to the second claim alone")
	}
}

func TestRacingClaimsGetAPodEach(t *testing.T) {
	c := newFullCluster(t, 5)
	// Two leaders share no memory, so only the precondition keeps them apart.
	leaders := []*pool.Pools{c.pools, pool.New(c, c.clock)}
	names := make([]string, 20)
	var claims sync.WaitGroup
	for i := range names {
		claims.Go(func() {
			if pod := c.claim(leaders[i%2], true); pod != nil {
				names[i] = pod.Name
			}
		})
	}
	claims.Wait()
	won := slices.DeleteFunc(names, func(name string) bool { return name == "" })
	if len(won) != 5 || len(slices.Compact(slices.Sorted(slices.Values(won)))) != 5 {
		t.Errorf("the claims won %q, want each of five Pods once", won)
	}
}

func TestScalingDownKeepsTheReadyPods(t *testing.T) {
	c := newFullCluster(t, 2)
	c.goal.Size = 5
	c.tend(3, 2)
	c.sync()
	for _, size := range []int{3, 2, 1, 0} {
		c.goal.Size = size
		c.tend(0, min(size, 2))
		c.holds(size)
	}
}
