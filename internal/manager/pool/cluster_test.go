package pool_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/pool"
)

const lifetime = time.Hour

var key = types.NamespacedName{Namespace: "team", Name: "shell"}

// cluster is one Tool's Pods, behind a cache that moves only when told to.
type cluster struct {
	t     *testing.T
	clock *clocktesting.FakePassiveClock
	pools *pool.Pools
	tool  *v1alpha1.Tool
	goal  pool.Goal

	mu           sync.Mutex
	live, cached []corev1.Pod
	creates      int
	refusal      error
}

func newCluster(t *testing.T, size int) *cluster {
	t.Helper()
	c := &cluster{t: t, clock: clocktesting.NewFakePassiveClock(time.Unix(1e9, 0))}
	c.pools = pool.New(c, c.clock)
	c.goal = pool.Goal{Size: size, Settings: sandboxpod.Settings{RunnerImage: "runner", Delivery: sandboxpod.ImageVolume, FirstUID: 1000, LastUID: 9999, WarmLifetime: lifetime}}
	c.setImage("busybox")
	return c
}

func newFullCluster(t *testing.T, size int) *cluster {
	t.Helper()
	c := newCluster(t, size)
	c.tend(size, 0)
	c.start(running)
	c.tend(0, size)
	return c
}

func (c *cluster) setImage(image string) {
	c.tool = &v1alpha1.Tool{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: "tool"},
		Spec:       v1alpha1.ToolSpec{Type: v1alpha1.ToolTypeInterpreter, Sandbox: v1alpha1.Sandbox{Image: image, Command: []string{"sh"}}},
	}
	var refusal *plan.Failure
	if c.goal.Plan, refusal = plan.ForTool(c.tool, nil); refusal != nil {
		c.t.Fatal(refusal)
	}
}

func (c *cluster) Warm(context.Context, types.NamespacedName) ([]corev1.Pod, error) {
	return c.cached, nil
}

func (c *cluster) View(types.UID) link.View { return link.View{Connected: true} }

func (c *cluster) Create(_ context.Context, pod *corev1.Pod) error {
	if c.creates++; c.refusal == nil {
		pod.UID, pod.CreationTimestamp = types.UID(pod.Name), metav1.NewTime(c.clock.Now())
		c.live = append(c.live, *pod)
	}
	return c.refusal
}

// Replace is a claim, after which the Pod is not the pool's.
func (c *cluster) Replace(ctx context.Context, pod, _ *corev1.Pod) error { return c.Delete(ctx, pod) }

func (c *cluster) Delete(_ context.Context, pod *corev1.Pod) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.live, func(live corev1.Pod) bool { return live.UID == pod.UID })
	if i < 0 {
		return apierrors.NewConflict(corev1.Resource("pods"), pod.Name, errors.New("it has changed"))
	}
	c.live = slices.Delete(c.live, i, i+1)
	return nil
}

func (c *cluster) sync() {
	c.cached = slices.Clone(c.live)
	for i := range c.cached {
		c.pools.Saw(key, c.cached[i].Name)
	}
}

var (
	running  = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	badImage = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}
)

// start gives a state to the Pods that have none, and lets the cache catch up.
func (c *cluster) start(state corev1.ContainerState) {
	for i := range c.live {
		if status := &c.live[i].Status; status.StartTime == nil {
			status.StartTime = new(metav1.NewTime(c.clock.Now()))
			status.ContainerStatuses = []corev1.ContainerStatus{{Name: sandboxpod.Container, State: state}}
		}
	}
	c.sync()
}

func (c *cluster) pass(d time.Duration) { c.clock.SetTime(c.clock.Now().Add(d)) }

// tend tends the pool, and checks how many creates that tried and how many Pods are ready.
func (c *cluster) tend(creates, ready int) pool.State {
	c.t.Helper()
	c.creates = 0
	state, err := c.pools.Tend(c.t.Context(), key, c.tool, c.goal)
	if err != nil || c.creates != creates || state.Ready != ready {
		c.t.Fatalf("got %d creates, %d ready and error %v; want %d creates and %d ready", c.creates, state.Ready, err, creates, ready)
	}
	return state
}

func (c *cluster) holds(pods int) {
	c.t.Helper()
	if len(c.live) != pods {
		c.t.Fatalf("the pool holds %d Pods, want %d", len(c.live), pods)
	}
}

func (c *cluster) claim(pools *pool.Pools, permitted bool) *corev1.Pod {
	execution := &v1alpha1.ToolExecution{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: "call", UID: "call"}}
	execution.Spec.ToolRef = &v1alpha1.ToolReference{Name: key.Name}
	pod, err := pools.Claim(c.t.Context(), execution, c.goal, func(string) bool { return permitted })
	if err != nil {
		c.t.Errorf("claiming: %v", err)
	}
	return pod
}
