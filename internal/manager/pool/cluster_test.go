package pool_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/pool"
)

const lifetime = time.Hour

// cluster is one Tool's pool, and the members that its decisions have led to.
type cluster struct {
	t    *testing.T
	now  time.Time
	pool pool.Pool
	tool *v1alpha1.Tool
	goal pool.Goal

	members []pool.Member
	claims  map[string]time.Time
	refusal error
}

func newCluster(t *testing.T, size int) *cluster {
	t.Helper()
	c := &cluster{t: t, now: time.Unix(1e9, 0), claims: map[string]time.Time{}}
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
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "shell", UID: "tool"},
		Spec:       v1alpha1.ToolSpec{Type: v1alpha1.ToolTypeInterpreter, Sandbox: v1alpha1.Sandbox{Image: image, Command: []string{"sh"}}},
	}
	var refusal *plan.Failure
	if c.goal.Plan, refusal = plan.ForTool(c.tool, nil); refusal != nil {
		c.t.Fatal(refusal)
	}
}

var (
	running  = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	badImage = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}
)

// start gives a state to the Pods that have none. One that runs gets a link that answers.
func (c *cluster) start(state corev1.ContainerState) {
	for i, m := range c.members {
		if status := &m.Pod.Status; status.StartTime == nil {
			status.StartTime = new(metav1.NewTime(c.now))
			status.ContainerStatuses = []corev1.ContainerStatus{{Name: sandboxpod.Container, State: state}}
			if state.Running != nil {
				c.members[i].Link = link.View{Instance: "runner", Connected: true, Responsive: true}
			}
		}
	}
}

func (c *cluster) pass(d time.Duration) { c.now = c.now.Add(d) }

func (c *cluster) remove(pods ...*corev1.Pod) {
	c.members = slices.DeleteFunc(c.members, func(m pool.Member) bool { return slices.Contains(pods, m.Pod) })
}

// tend carries out a decision, and checks how many creates that tried and how many Pods are ready.
func (c *cluster) tend(creates, ready int) pool.Decision {
	c.t.Helper()
	d, tried := c.pool.Decide(c.members, c.claims, c.goal, c.now), 0
	for c.remove(d.Remove...); d.Missing > 0; tried++ {
		if c.refusal != nil {
			d = c.pool.Refused(d, sandboxpod.Refused(c.refusal), c.now)
			continue
		}
		pod := c.goal.Settings.WarmPod(c.tool, c.goal.Plan)
		pod.UID, pod.CreationTimestamp = types.UID(pod.Name), metav1.NewTime(c.now)
		c.members, d = append(c.members, pool.Member{Pod: pod}), c.pool.Created(d, pod.Name, c.now)
	}
	if tried != creates || d.Ready != ready {
		c.t.Fatalf("got %d creates and %d ready; want %d and %d", tried, d.Ready, creates, ready)
	}
	return d
}

func (c *cluster) holds(pods int) {
	c.t.Helper()
	if len(c.members) != pods {
		c.t.Fatalf("the pool holds %d Pods, want %d", len(c.members), pods)
	}
}

func (c *cluster) claim() *corev1.Pod {
	pod := pool.FirstReady(c.members, c.goal.Settings, c.goal.Plan, c.now)
	if pod != nil {
		c.remove(pod)
		c.claims[pod.Name] = c.now
	}
	return pod
}
