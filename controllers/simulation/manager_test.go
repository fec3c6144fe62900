package simulation

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel/trace/noop"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/controllers"
	"github.com/toolcell/toolcell/controllers/execution"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/telemetry"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/runtimeclient"
)

// manager is one manager process: the real controllers, with a cache and a work queue that the world drives.
type manager struct {
	world *world
	ctx   context.Context
	stop  context.CancelFunc
	set   *controllers.Set
	cache *runtimeclient.Cache
	// seen is how far into the store's history each kind's watch has come.
	seen map[string]int

	mu      sync.Mutex
	due     map[work]time.Time
	running map[work]bool
}

type work struct {
	controller controllers.Controller
	key        types.NamespacedName
}

// startStandby fills the cache up to a point that may be well in the past, as a standby's can be.
func (w *world) startStandby() *manager {
	m := &manager{world: w, cache: &runtimeclient.Cache{}, seen: map[string]int{}, due: map[work]time.Time{}, running: map[work]bool{}}
	m.ctx, m.stop = context.WithCancel(log.IntoContext(context.Background(), logr.Discard()))
	live := runtimeclient.Client{Store: w.store, Hook: w.serve}
	cached := live
	cached.Cache, cached.Indexes = m.cache, map[string]client.IndexerFunc{execution.ByDependency: execution.Dependencies}
	m.set = controllers.NewSet(m.ctx, controllers.Config{
		Client: cached, Live: live, Transport: transport{w}, MaxStarting: w.maxStarting,
		Telemetry: telemetry.New(nil, noop.NewTracerProvider()), Recorder: &events.FakeRecorder{},
		CallerOf: func(_ context.Context, object client.Object) string {
			return object.GetAnnotations()[v1alpha1.CallerAnnotation]
		},
		Settings: sandboxpod.Settings{
			Namespace: system, RunnerImage: "runner", Delivery: w.delivery, FirstUID: 1000, LastUID: 9999, WarmLifetime: time.Hour, ProtectCalls: true,
		},
	}, func(controller controllers.Controller, key types.NamespacedName, _ bool) {
		m.schedule(work{controller, key}, time.Now())
	})
	w.managers = append(w.managers, m)
	m.watch(w.store.Version())
	return m
}

func (w *world) startManager() *manager { return w.startStandby().lead() }

func (m *manager) lead() *manager {
	if err := m.set.Lead(m.ctx); err != nil {
		m.world.t.Fatal(err)
	}
	return m
}

func (w *world) stopManager(m *manager) {
	w.note("a manager stops")
	w.managers = slices.DeleteFunc(w.managers, func(other *manager) bool { return other == m })
	m.stop()
	synctest.Wait()
}

// watch brings up to n changes into the cache. The watches of different kinds run independently.
func (m *manager) watch(n int) {
	w := m.world
	for _, empty := range controllers.Watched() {
		kind := fakeapi.KeyOf(empty).Kind
		if w.stalledWatches[kind] {
			continue
		}
		changes, _ := w.store.Changes(m.seen[kind])
		changes = changes[:min(n, len(changes))]
		// The namespace and the proxy's Service are there before any manager is.
		if w.faulty && kind != "Namespace" && kind != "Service" && w.rand.IntN(2) == 0 {
			changes = changes[:w.rand.IntN(len(changes)+1)]
		}
		for _, change := range changes {
			if change.Key.Kind == kind {
				m.see(change)
			}
		}
		m.seen[kind] += len(changes)
	}
}

// see does what the informers do, with their transform and their label selector.
func (m *manager) see(change fakeapi.Change) {
	after := change.After
	switch object := after.(type) {
	case *v1alpha1.ToolExecution:
		after = execution.Trim(object)
	case *corev1.Pod:
		if object.Labels[sandboxpod.Label] == "" {
			after = nil
		}
	}
	before := m.cache.Put(change.Key, after)
	if pod, wasPod := before.(*corev1.Pod); wasPod && change.After == nil && (!m.world.faulty || m.world.rand.IntN(4) > 0) {
		// A watch that had to start again learns only that the Pod is not there any more.
		pod = pod.DeepCopy()
		pod.DeletionTimestamp, before = new(metav1.Now()), pod
	}
	if before != nil || after != nil {
		m.set.Saw(m.ctx, asClientObject(before), asClientObject(after))
	}
}

func asClientObject(object fakeapi.Object) client.Object {
	converted, _ := object.(client.Object) // It is nil for nil.
	return converted
}

func (m *manager) schedule(item work, at time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if earlier, scheduled := m.due[item]; !scheduled || at.Before(earlier) {
		m.due[item] = at
	}
}

// dueWork is what could be reconciled now. Only a watch event, a wake or an alarm puts anything here.
func (m *manager) dueWork() []work {
	m.mu.Lock()
	defer m.mu.Unlock()
	items := slices.DeleteFunc(slices.Collect(maps.Keys(m.due)), func(item work) bool { return m.running[item] || m.due[item].After(time.Now()) })
	slices.SortFunc(items, func(a, b work) int {
		return cmp.Or(cmp.Compare(a.controller, b.controller), cmp.Compare(a.key.Namespace, b.key.Namespace), cmp.Compare(a.key.Name, b.key.Name))
	})
	return items
}

// reconcileAllDue takes the work in a random order, as a pool of workers might.
func (m *manager) reconcileAllDue() (some bool) {
	items := m.dueWork()
	m.world.rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	for _, item := range items {
		m.reconcile(item)
	}
	return len(items) > 0
}

// reconcile returns when the reconcile has ended, or one of its requests is held.
func (m *manager) reconcile(item work) {
	m.mu.Lock()
	delete(m.due, item)
	m.running[item] = true
	m.mu.Unlock()
	go func() {
		again, err := m.set.Reconcile(context.WithValue(m.ctx, requestCount{}, new(atomic.Int64)), item.controller, item.key)
		if err != nil {
			again = time.Now().Add(100 * time.Millisecond)
		}
		if !again.IsZero() {
			m.schedule(item, again)
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.running, item)
	}()
	synctest.Wait()
}
