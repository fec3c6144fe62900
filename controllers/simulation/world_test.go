package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/runtimeclient"
)

const (
	agents, system = "agents", "toolcell-system"
	toolName       = "python"
)

// world is one simulated cluster. The test's goroutine moves it, one turn at a time, and lets all others come to rest
// before the next.
type world struct {
	t     *testing.T
	rand  *rand.Rand
	store *fakeapi.Store
	// faulty holds each request until a turn lets it through, and lets caches lag.
	faulty      bool
	maxStarting int
	// unreachable refuses every attach, and neverStarts names an image whose pull does not end.
	unreachable bool
	neverStarts string
	// nodes, if there are any, are what Pods are bound to. frozenNodes is guarded by mu.
	nodes       []string
	frozenNodes map[string]bool
	// noTunnel cuts the way from the API server to every kubelet.
	noTunnel bool
	// delivery is the managers' setting, and noImageVolumes makes each node's runtime fail at one.
	delivery       sandboxpod.Delivery
	noImageVolumes bool
	// stalledWatches holds the kinds whose changes reach no cache for now.
	stalledWatches map[string]bool
	// admit, if set, may change or refuse a manager's request. errAcknowledged drops it without a word.
	admit func(runtimeclient.Request) error

	managers []*manager
	witness  witness

	// mu guards what other goroutines reach too.
	mu         sync.Mutex
	containers map[types.UID]*container
	attaches   []*attach
	held       []*heldRequest
	requests   []runtimeclient.Request
	trace      []string
	broken     string
}

// simulate runs a story in a calm world, and fails if a promise is broken along the way. The story starts the managers.
func simulate(t *testing.T, story func(*testing.T, *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 0)
		defer func() {
			if w.stop(); w.broken != "" || t.Failed() {
				t.Errorf("broken: %q, after:\n%s", w.broken, strings.Join(w.trace[max(len(w.trace)-60, 0):], "\n"))
			}
		}()
		story(t, w)
	})
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, rand: rand.New(rand.NewPCG(seed, 0)), store: fakeapi.NewStore(), maxStarting: 2, containers: map[types.UID]*container{}}
	w.witness, w.stalledWatches = newWitness(w), map[string]bool{}
	w.frozenNodes, w.delivery = map[string]bool{}, sandboxpod.ImageVolume
	w.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: agents}})
	w.create(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: system, Name: sandboxpod.ProxyName}, Spec: corev1.ServiceSpec{ClusterIP: "10.96.0.9"}})
	return w
}

// stop ends every goroutine.
func (w *world) stop() {
	for _, m := range w.managers {
		m.stop()
	}
	for _, c := range w.containers {
		c.kill()
	}
	synctest.Wait()
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) note(format string, args ...any) {
	w.locked(func() { w.trace = append(w.trace, time.Now().Format("04:05.0 ")+fmt.Sprintf(format, args...)) })
}

// require records the first promise that is broken.
func (w *world) require(ok bool, format string, args ...any) {
	w.locked(func() {
		if !ok && w.broken == "" {
			w.broken = fmt.Sprintf(format, args...)
		}
	})
}

func (w *world) create(object fakeapi.Object) fakeapi.Object {
	created, err := w.store.Create(object)
	if err != nil {
		w.t.Fatal(err)
	}
	return created
}

// edit stores a changed copy of an object, which must be current.
func edit[T fakeapi.Object](w *world, object T, change func(T)) {
	changed := object.DeepCopyObject().(T)
	change(changed)
	if _, err := w.store.Update(changed); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) remove(object fakeapi.Object) {
	if err := w.store.Delete(fakeapi.KeyOf(object), "", ""); err != nil {
		w.t.Fatal(err)
	}
}

// list returns the objects of a kind, oldest first.
func list[T any, P interface {
	*T
	fakeapi.Object
}](w *world) (found []P) {
	for _, object := range w.store.List(fakeapi.KeyOf(P(new(T))).Kind, "") {
		found = append(found, object.(P))
	}
	return found
}

// current returns an object as it is now, or nil.
func current[T fakeapi.Object](w *world, object T) (found T) {
	if stored, err := w.store.Get(fakeapi.KeyOf(object)); err == nil && stored.GetUID() == object.GetUID() {
		found = stored.(T)
	}
	return found
}

func pick[T any](w *world, among []T) (choice T) {
	if len(among) > 0 {
		choice = among[w.rand.IntN(len(among))]
	}
	return choice
}

// step lets every part of a calm world take a turn. If none had anything to do, a quarter of a second passes.
func (w *world) step() {
	before := w.store.Version()
	for _, pod := range list[corev1.Pod](w) {
		w.kubelet(pod)
	}
	w.controllerManager()
	busy := false
	for _, a := range w.currentAttaches() {
		busy = a.exchange() || busy
	}
	for _, m := range w.managers {
		m.watch(w.store.Version())
		busy = m.reconcileAllDue() || busy
	}
	if !busy && w.store.Version() == before {
		pass(time.Second / 4)
	}
	w.witness.catchUp()
}

func pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

// stepUntil returns false if the time runs out first, or the world spins without letting any pass.
func (w *world) stepUntil(limit time.Duration, holds func() bool) bool {
	deadline := time.Now().Add(limit)
	for steps := 0; !holds(); steps++ {
		if !time.Now().Before(deadline) || steps > 2000+int(limit/time.Second)*40 || w.broken != "" {
			return false
		}
		w.step()
	}
	return true
}

// await fails the test unless a condition comes true within a time of the fake clock.
func (w *world) await(limit time.Duration, what string, holds func() bool) {
	w.t.Helper()
	if !w.stepUntil(limit, holds) {
		w.t.Fatalf("after %v, still waiting until %s", limit, what)
	}
}

func (w *world) run(d time.Duration) {
	w.t.Helper()
	end := time.Now().Add(d)
	w.await(d, "the world comes to rest", func() bool { return !time.Now().Before(end) })
}

// requestsDuring returns those that the managers make while f runs, but for the upkeep of the signing keys.
func (w *world) requestsDuring(f func()) []runtimeclient.Request {
	w.requests = nil
	f()
	return slices.DeleteFunc(w.requests, func(r runtimeclient.Request) bool { return r.Namespace == system })
}

func python() v1alpha1.Sandbox {
	return v1alpha1.Sandbox{Image: "python", Command: []string{"python3"}}
}

func (w *world) register(warm int32, sandbox v1alpha1.Sandbox) *v1alpha1.Tool {
	return w.create(&v1alpha1.Tool{
		ObjectMeta: metav1.ObjectMeta{Namespace: agents, Name: toolName, Generation: 1},
		Spec:       v1alpha1.ToolSpec{Type: v1alpha1.ToolTypeInterpreter, Sandbox: sandbox, Warm: warm},
	}).(*v1alpha1.Tool)
}

type callOption func(*v1alpha1.ToolExecution)

func inNamespace(name string) callOption {
	return func(e *v1alpha1.ToolExecution) { e.Namespace = name }
}

func ofTool(e *v1alpha1.ToolExecution) {
	e.Spec.Sandbox, e.Spec.ToolRef = nil, &v1alpha1.ToolReference{Name: toolName}
}

func withNetwork(e *v1alpha1.ToolExecution) { e.Spec.Sandbox.Network = &v1alpha1.Network{} }

// large makes a call that the cache trims.
func large(e *v1alpha1.ToolExecution) { e.Spec.Call.Stdin = new(strings.Repeat("x", 5000)) }

// lasting makes a call that runs until its timeout, or until the test ends it.
func lasting(e *v1alpha1.ToolExecution) { e.Spec.Call.Args = []string{lastingArgument} }

func filesFrom(source string) callOption {
	return func(e *v1alpha1.ToolExecution) { e.Spec.Call.FilesFrom = []v1alpha1.FileSource{{Execution: source}} }
}

// submit creates an execution whose script is unique, which is how the witness knows whose job a runner has.
func (w *world) submit(name string, options ...callOption) *v1alpha1.ToolExecution {
	execution := &v1alpha1.ToolExecution{
		ObjectMeta: metav1.ObjectMeta{Namespace: agents, Name: name},
		Spec: v1alpha1.ToolExecutionSpec{
			Sandbox: new(python()), TTLSecondsAfterFinished: new(int32(-1)),
			Call: v1alpha1.Call{Script: new(fmt.Sprint(name, "#", w.store.Version()))},
		},
	}
	for _, option := range options {
		option(execution)
	}
	return w.create(execution).(*v1alpha1.ToolExecution)
}

func scriptOf(execution *v1alpha1.ToolExecution) string {
	if command := execution.Spec.Call.Command; command != nil {
		return command[1]
	}
	return *execution.Spec.Call.Script
}

// expect waits for an execution to end, and checks why it did.
func (w *world) expect(limit time.Duration, execution *v1alpha1.ToolExecution, reason v1alpha1.Reason, says string) v1alpha1.ToolExecutionStatus {
	w.t.Helper()
	w.await(limit, execution.Name+" has finished", func() bool { return current(w, execution).Status.Finished() })
	status := current(w, execution).Status
	if status.Reason != reason || !strings.Contains(status.Message, says) {
		w.t.Fatalf("%s ended as %s: %s; want %s saying %q", execution.Name, status.Reason, status.Message, reason, says)
	}
	return status
}

// awaitRun waits until an execution's tool runs, and returns its container.
func (w *world) awaitRun(execution *v1alpha1.ToolExecution) *container {
	w.t.Helper()
	w.await(10*time.Second, execution.Name+" runs", func() bool { return w.witness.runsOf(execution) > 0 })
	return w.containers[types.UID(current(w, execution).Status.Receipt.PodUID)]
}

func (w *world) awaitPool(limit time.Duration, tool *v1alpha1.Tool, ready int32) {
	w.t.Helper()
	w.await(limit, fmt.Sprint(ready, " warm Pods are ready"), func() bool { return current(w, tool).Status.WarmReady == ready })
}

func (w *world) limitConcurrency(most int32) {
	w.create(&v1alpha1.ToolPolicy{ObjectMeta: metav1.ObjectMeta{Name: "limit"}, Spec: v1alpha1.ToolPolicySpec{MaxConcurrent: &most}})
}
