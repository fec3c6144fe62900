package simulation

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/runtimeclient"
)

var (
	schedules = flag.Uint64("schedules", 500, "how many schedules TestSimulation plays; -short plays a tenth")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first of them")
)

// TestSimulation plays one schedule for each seed: stale reads, conflicts, two leaders at once, errors and crashes before
// and after each request, attaches that break or fall silent, and people who delete and edit things.
func TestSimulation(t *testing.T) {
	seen := map[string]int{}
	count := *schedules
	if testing.Short() {
		count /= 10
	}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		w := play(t, seed, nil)
		if w.broken != "" {
			t.Fatalf("seed %d: %s\n%s", seed, w.broken, strings.Join(w.trace, "\n"))
		}
		for _, e := range w.witness.results {
			if seen[string(e.Status.Reason)]++; e.Status.Reason == v1alpha1.ReasonCompleted {
				seen[string(e.Status.Receipt.Start)]++
				seen[string(e.Status.Receipt.Network)]++
				seen["filesFrom"] += len(e.Spec.Call.FilesFrom)
			}
		}
	}
	t.Log(seen)
	for _, outcome := range strings.Fields("Warm Cold PolicyVerified filesFrom Lost Cancelled Killed PolicyDenied NetworkNotIsolated") {
		if seen[outcome] == 0 && !testing.Short() {
			t.Errorf("no schedule had the outcome %s, so the faults do not reach it", outcome)
		}
	}
}

// TestSimulationFailsWithoutTheCommit is the control: the commit is acknowledged, but never stored.
func TestSimulationFailsWithoutTheCommit(t *testing.T) {
	dropCommits := func(request runtimeclient.Request) error {
		if e, ok := request.Object.(*v1alpha1.ToolExecution); ok && e.Status.Phase == v1alpha1.PhaseRunning {
			return errAcknowledged
		}
		return nil
	}
	for seed := range *schedules {
		if strings.Contains(play(t, seed, dropCommits).broken, "ran twice") {
			return
		}
	}
	t.Fatal("no schedule ran a call twice, so the simulation cannot tell that the commit matters")
}

// schedule is a world, and what its seed has chosen for it.
type schedule struct {
	*world
	tool      *v1alpha1.Tool
	networked bool
	// withSessions makes sure of a Tool, which allows them.
	withSessions bool
	// leaderChanged excuses what a new leader cannot know.
	leaderChanged bool
}

func play(t *testing.T, seed uint64, admit func(runtimeclient.Request) error) (w *world) {
	synctest.Test(t, func(t *testing.T) {
		w = newWorld(t, seed)
		defer w.stop()
		s := &schedule{world: w}
		s.arrange()
		w.faulty, w.admit = true, admit
		for _, name := range []string{"a", "b", "c"} {
			s.submit(name)
		}
		for range 100 + w.rand.IntN(500) {
			s.turn()
		}
		s.calmDown()
	})
	return w
}

func (s *schedule) oneIn(n int) bool { return s.rand.IntN(n) == 0 }

func (s *schedule) arrange() {
	if s.oneIn(4) {
		s.limitConcurrency(1 + s.rand.Int32N(2))
	}
	if s.oneIn(5) {
		s.limitPods(agents, 3)
	}
	if s.oneIn(2) {
		s.nodes = []string{"one", "two"}
	}
	s.networked = s.oneIn(3)
	s.startManager()
	if s.withSessions || s.oneIn(2) {
		sandbox := python()
		if s.networked {
			sandbox.Network = &v1alpha1.Network{}
		}
		if s.tool = s.register(2, sandbox); s.withSessions {
			allowSessions(s.world, s.tool)
		}
		if s.oneIn(2) {
			giveKernel(s.world, s.tool, "numpy")
		}
		s.awaitPool(10*time.Second, s.tool, 2)
	}
	if s.leaderChanged = s.oneIn(2); s.leaderChanged {
		s.startManager()
	}
}

func (s *schedule) submit(name string) {
	var options []callOption
	if s.tool != nil {
		options = append(options, ofTool)
	} else if s.networked {
		options = append(options, withNetwork)
	}
	if s.oneIn(3) {
		options = append(options, large)
	}
	if name == "c" && s.oneIn(2) {
		options = append(options, filesFrom("a"))
	}
	s.world.submit(name, options...)
}

// turn lets one part of the world move a little, and now and then lets something go wrong.
func (s *schedule) turn() {
	m := pick(s.world, s.managers)
	switch n := s.rand.IntN(200); {
	case n < 70:
		for range 1 + s.rand.IntN(4) {
			s.releaseOne(nil)
		}
	case n < 105:
		if due := m.dueWork(); len(due) > 0 {
			m.reconcile(pick(s.world, due))
		}
	case n < 130:
		m.watch(1 + s.rand.IntN(12))
	case n < 160:
		for _, a := range s.currentAttaches() {
			if !s.oneIn(3) {
				a.exchange()
			}
		}
	case n < 182:
		if pod := pick(s.world, list[corev1.Pod](s.world)); pod != nil {
			s.kubelet(pod)
		}
	case n < 185:
		s.controllerManager()
	case n < 191:
		pass(time.Duration(s.rand.IntN(900)) * time.Millisecond)
	case n < 194:
		s.releaseOne(errBroken)
	default:
		pick(s.world, []func(){s.disturbManager, s.disturbPod, s.disturbExecution, s.disturbRules})()
	}
	synctest.Wait()
	s.witness.catchUp()
}

func (s *schedule) disturbManager() {
	a := pick(s.world, s.currentAttaches())
	switch n := s.rand.IntN(8); {
	case n < 4:
		s.stopManager(pick(s.world, s.managers))
		s.startManager()
		s.leaderChanged = true
	case n == 4:
		pass(time.Duration(s.rand.IntN(100)) * time.Second)
	case n < 7 && a != nil:
		s.note("an attach to %s breaks", a.container.instance)
		a.end()
	case a != nil:
		s.note("an attach to %s dies silently", a.container.instance)
		a.dead = true
	}
}

func (s *schedule) disturbPod() {
	pod := pick(s.world, list[corev1.Pod](s.world))
	if pod == nil {
		return
	}
	switch c, n := s.containers[pod.UID], s.rand.IntN(7); {
	case n == 6 && pod.Spec.NodeName != "":
		s.setFrozen(pod.Spec.NodeName, true)
	case n == 0:
		s.note("someone deletes Pod %s", pod.Name)
		s.witness.logsLost[pod.UID] = true
		s.remove(pod)
	case n == 1:
		s.note("someone unlabels Pod %s", pod.Name)
		edit(s.world, pod, func(p *corev1.Pod) { delete(p.Labels, sandboxpod.Label) })
	case c == nil:
	case n == 2:
		s.note("the container of %s dies", pod.Name)
		s.witness.logsLost[pod.UID] = s.witness.logsLost[pod.UID] || s.witness.logsRotated[pod.UID]
		c.kill()
	case n == 3 && c.ctx.Err() == nil:
		s.note("the container of %s restarts", pod.Name)
		c.kill()
		s.startContainer(pod)
	case n == 4:
		s.note("the node of %s freezes", pod.Name)
		s.witness.logsLost[pod.UID] = true
		c.frozen = true
	default:
		edit(s.world, pod, func(*corev1.Pod) {})
	}
}

func (s *schedule) disturbExecution() {
	switch execution, n := pick(s.world, list[v1alpha1.ToolExecution](s.world)), s.rand.IntN(5); n {
	case 0:
		s.note("someone cancels %s", scriptOf(execution))
		edit(s.world, execution, func(e *v1alpha1.ToolExecution) { e.Spec.Cancel = true })
	case 1, 2:
		s.note("someone replaces %s", scriptOf(execution))
		s.remove(execution)
		s.submit(execution.Name)
	default:
		edit(s.world, execution, func(*v1alpha1.ToolExecution) {})
	}
}

func (s *schedule) disturbRules() {
	switch own, n := pick(s.world, list[networkingv1.NetworkPolicy](s.world)), s.rand.IntN(10); {
	case n < 3 && s.tool != nil:
		s.note("someone edits the Tool")
		edit(s.world, current(s.world, s.tool), func(t *v1alpha1.Tool) {
			t.Generation, t.Spec.Sandbox.Image = t.Generation+1, fmt.Sprint("python:", t.Generation)
		})
	case n < 6 && own != nil && own.Name != openingPolicy:
		s.note("someone deletes NetworkPolicy %s", own.Name)
		s.remove(own)
	case n == 6 && s.createOnce(&v1alpha1.ToolPolicy{ObjectMeta: metav1.ObjectMeta{Name: denyingPolicy}, Spec: v1alpha1.ToolPolicySpec{Images: []string{"other"}}}):
		s.submit("d")
	case n > 6 && s.networked:
		s.createOnce(&networkingv1.NetworkPolicy{
			ObjectMeta: metav1.ObjectMeta{Namespace: agents, Name: openingPolicy},
			Spec:       networkingv1.NetworkPolicySpec{PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}, Ingress: []networkingv1.NetworkPolicyIngressRule{{}}},
		})
	}
}

// createOnce may also stall the watch that would show the object, so that only a live read can find it.
func (s *schedule) createOnce(object fakeapi.Object) bool {
	_, err := s.store.Create(object)
	s.note("someone creates %v: %v", fakeapi.KeyOf(object), err)
	s.stalledWatches[fakeapi.KeyOf(object).Kind] = s.oneIn(2)
	return err == nil
}

// calmDown ends the faults. From here only an event, a wake or an alarm brings a reconcile, so one that is missed leaves a
// call waiting for its timeout, which takes longer than is allowed here.
func (s *schedule) calmDown() {
	s.note("the faults end")
	for len(s.managers) > 1 {
		s.stopManager(s.managers[1])
	}
	for released := 0; released < 200 && s.releaseOne(nil); released++ {
	}
	s.faulty = false
	for s.releaseOne(nil) {
	}
	for _, c := range s.containers {
		c.frozen = false
	}
	s.locked(func() { clear(s.frozenNodes) })

	s.stepUntil(time.Second, func() bool { return false })
	clear(s.stalledWatches)

	s.awaitSessionsEnd()
	unfinished := func(e *v1alpha1.ToolExecution) bool { return !e.Status.Finished() }
	answered := s.stepUntil(2*time.Minute, func() bool { return !slices.ContainsFunc(list[v1alpha1.ToolExecution](s.world), unfinished) })
	for _, e := range list[v1alpha1.ToolExecution](s.world) {
		s.require(answered || e.Status.Finished(), "%s has no answer: %s", scriptOf(e), e.Status.Message)
	}
	s.require(s.stepUntil(10*time.Minute, func() bool { return s.leftOver() == "" }), "%s", s.leftOver())
	s.stepUntil(3*time.Second, func() bool { return false })
	s.witness.checkResults()
}

// leftOver says how the Pods differ from the Tool's pool, which is all that should be left.
func (s *schedule) leftOver() string {
	wanted := 0
	refusing := slices.ContainsFunc(list[v1alpha1.ToolPolicy](s.world), func(p *v1alpha1.ToolPolicy) bool { return p.Name == denyingPolicy }) ||
		slices.ContainsFunc(list[networkingv1.NetworkPolicy](s.world), func(p *networkingv1.NetworkPolicy) bool { return p.Name == openingPolicy })
	if s.tool != nil && !refusing {
		wanted = 2
	}
	for _, pod := range list[corev1.Pod](s.world) {
		if _, holder := sandboxpod.HolderOf(pod); pod.Labels[sandboxpod.Label] == "" && s.leaderChanged {
			// No list by label finds it, so it is left to its owner's deletion and its own deadline.
			s.remove(pod)
		} else if wanted--; holder != "" || pod.Labels[sandboxpod.Label] == "" {
			return "Pod " + pod.Name + " is left"
		}
	}
	if wanted != 0 {
		return fmt.Sprint("the pool is off its size by ", -wanted)
	}
	return ""
}
