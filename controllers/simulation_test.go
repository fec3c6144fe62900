package controllers

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

const (
	schedules = 3000
	toolName  = "python"
)

// TestSimulation runs the real reconcilers in a simulated cluster. Each seed is one schedule of stale reads,
// conflicts, two leaders at once, and errors and crashes before and after writes.
func TestSimulation(t *testing.T) {
	outcomes, warm := map[v1alpha1.Reason]int{}, 0
	for seed := range uint64(schedules) {
		w := newWorld(seed)
		if broken := w.play(); broken != "" {
			t.Fatalf("seed %d: %s\n%s", seed, broken, strings.Join(w.trace, "\n"))
		}
		for _, status := range w.results {
			outcomes[status.Reason]++
			if status.Receipt != nil && status.Receipt.Start == v1alpha1.StartWarm {
				warm++
			}
		}
	}
	if t.Log(outcomes, "warm:", warm); warm < schedules/10 {
		t.Errorf("only %d executions had a warm Pod", warm)
	}
	for _, reason := range []v1alpha1.Reason{v1alpha1.ReasonCompleted, v1alpha1.ReasonLost, v1alpha1.ReasonCancelled, v1alpha1.ReasonKilled} {
		if outcomes[reason] == 0 {
			t.Errorf("no schedule ended in %s, so the faults do not reach it", reason)
		}
	}
}

// TestSimulationFailsWithoutTheCommit is the control: the commit is acknowledged, but never stored.
func TestSimulationFailsWithoutTheCommit(t *testing.T) {
	for seed := range uint64(schedules) {
		w := newWorld(seed)
		w.dropCommits = true
		if strings.Contains(w.play(), "ran twice") {
			return
		}
	}
	t.Fatal("no schedule ran a call twice, so the simulation cannot tell that the commit matters")
}

// world is one simulated cluster.
type world struct {
	rand        *rand.Rand
	clock       *testingclock.FakePassiveClock
	faulty      bool
	dropCommits bool

	api      apiServer
	managers []*simManager
	runners  map[string]*simRunner // by Pod UID

	// runs is the witness: the runners count here, and no manager can see it.
	runs    map[string]int
	results map[string]v1alpha1.ToolExecutionStatus
	broken  string
	trace   []string
	serial  int
}

func newWorld(seed uint64) *world {
	w := &world{
		rand:    rand.New(rand.NewPCG(seed, 0)),
		clock:   testingclock.NewFakePassiveClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)),
		faulty:  true,
		api:     apiServer{objects: map[objectKey]client.Object{}},
		runners: map[string]*simRunner{},
		runs:    map[string]int{},
		results: map[string]v1alpha1.ToolExecutionStatus{},
	}
	for range 1 + w.rand.IntN(2) {
		w.managers = append(w.managers, w.newManager())
	}
	return w
}

func (w *world) note(format string, args ...any) {
	w.trace = append(w.trace, fmt.Sprintf(format, args...))
}

func (w *world) require(ok bool, format string, args ...any) {
	if !ok && w.broken == "" {
		w.broken = fmt.Sprintf(format, args...)
	}
}

func (w *world) unique(prefix string) string {
	w.serial++
	return fmt.Sprint(prefix, w.serial)
}

func (w *world) pass(d time.Duration) { w.clock.SetTime(w.clock.Now().Add(d)) }

// play returns the first promise that was broken, if any.
func (w *world) play() string {
	warm := w.rand.IntN(2) * 2
	if warm > 0 {
		w.register(int32(warm))
		w.faulty = false
		for range 6 {
			w.progress(w.managers[0])
		}
		w.faulty = true
	}
	for _, name := range []string{"a", "b", "c"} {
		w.submit(name)
	}
	for range 40 + w.rand.IntN(160) {
		w.act()
	}

	// From here nothing fails, and only a watch event, a wake or an alarm brings a reconcile.
	w.faulty, w.managers = false, w.managers[:1]
	for m, quiet := w.managers[0], 0; quiet < 3; {
		w.require(w.clock.Since(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)) < 24*time.Hour && w.serial < 500, "the cluster never settles")
		if w.broken != "" {
			return w.broken
		}
		before := len(w.api.history)
		w.progress(m)
		if quiet++; len(w.api.history) > before || m.busy() {
			quiet = 0
		}
	}

	for _, execution := range list[*v1alpha1.ToolExecution](w.api.objects) {
		w.require(execution.Status.Finished(), "%s has no answer: %s", execution.UID, execution.Status.Message)
	}
	for _, pod := range list[*corev1.Pod](w.api.objects) {
		w.require(indexByPool(pod) != nil, "Pod %s is left", pod.Name)
		warm--
	}
	w.require(warm == 0, "the pool is off its size by %d", -warm)
	for id, status := range w.results {
		w.require(w.runs[id] == 0 || !meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionStarted), "%s ran, and says Started=False", id)
		w.require(status.Reason != v1alpha1.ReasonCompleted || (w.runs[id] == 1 && status.Stdout == id), "%s completed with %q", id, status.Stdout)
	}
	return w.broken
}

// progress lets every part take one turn.
func (w *world) progress(m *simManager) {
	for _, pod := range list[*corev1.Pod](w.api.objects) {
		w.kubelet(pod)
	}
	m.links.exchange()
	m.watch(len(w.api.history))
	if !m.reconcileDue() {
		w.pass(time.Second)
	}
}

// act takes one random turn. Writes call it too, so that turns overlap.
func (w *world) act() {
	m := w.managers[w.rand.IntN(len(w.managers))]
	pod, execution := pick(w, list[*corev1.Pod](w.api.objects)), pick(w, list[*v1alpha1.ToolExecution](w.api.objects))
	switch n := w.rand.IntN(200); {
	case n < 60:
		m.reconcile(pick(w, []string{"a", "b", "c", toolName}))
	case n < 100:
		m.watch(1 + w.rand.IntN(8))
	case n < 135:
		m.links.exchange()
	case n < 170 && pod != nil:
		w.kubelet(pod)
	case n < 182:
		w.pass(time.Duration(w.rand.IntN(1500)) * time.Millisecond)
	case n == 182:
		w.pass(time.Duration(w.rand.IntN(200)) * time.Second)
	case n < 186 && !m.reconciling:
		m.crash()
	case n < 188 && pod != nil:
		w.note("someone deletes Pod %s", pod.UID)
		w.remove(pod)
	case n < 190 && pod != nil:
		w.killContainer(pod, n == 189)
	case n < 192 && execution != nil:
		w.note("someone cancels %s", execution.UID)
		execution = execution.DeepCopy()
		execution.Spec.Cancel = true
		w.put(execution)
	case n < 197 && execution != nil:
		w.put(execution.DeepCopy())
	case n == 197 && execution != nil:
		w.note("someone replaces %s", execution.UID)
		w.remove(execution)
		w.submit(execution.Name)
	case n == 198 && w.tool() != nil:
		w.note("someone edits the Tool")
		tool := w.tool().DeepCopy()
		tool.Generation, tool.Spec.Sandbox.Image = tool.Generation+1, w.unique("python:")
		w.put(tool)
	}
}

func pick[T any](w *world, among []T) (choice T) {
	if len(among) > 0 {
		choice = among[w.rand.IntN(len(among))]
	}
	return choice
}

// register creates the Tool that every later execution calls.
func (w *world) register(warm int32) {
	tool := &v1alpha1.Tool{
		ObjectMeta: metav1.ObjectMeta{Namespace: "agents", Name: toolName, Generation: 1},
		Spec:       v1alpha1.ToolSpec{Type: v1alpha1.ToolTypeInterpreter, Sandbox: v1alpha1.Sandbox{Image: "python", Command: []string{"python3"}}, Warm: warm},
	}
	w.identify(tool)
	w.put(tool)
}

func (w *world) tool() *v1alpha1.Tool {
	tool, _ := w.api.objects[objectKey{"Tool", toolName}].(*v1alpha1.Tool)
	return tool
}

// submit creates an execution whose script is its own UID, which is how a runner knows whose job it has.
func (w *world) submit(name string) {
	execution := &v1alpha1.ToolExecution{
		ObjectMeta: metav1.ObjectMeta{Namespace: "agents", Name: name},
		Spec:       v1alpha1.ToolExecutionSpec{Sandbox: &v1alpha1.Sandbox{Image: "python", Command: []string{"python3"}}, TTLSecondsAfterFinished: new(int32(-1))},
	}
	if w.tool() != nil {
		execution.Spec.Sandbox, execution.Spec.ToolRef = nil, &v1alpha1.ToolReference{Name: toolName}
	}
	w.identify(execution)
	execution.Spec.Call.Script = new(string(execution.UID))
	w.put(execution)
}

// witness checks each status as it is stored.
func (w *world) witness(execution *v1alpha1.ToolExecution) {
	id := string(execution.UID)
	if final, finished := w.results[id]; finished {
		w.require(equality.Semantic.DeepEqual(final, execution.Status), "the result of %s changed", id)
	} else if execution.Status.Finished() {
		w.results[id] = execution.Status
	}
}
