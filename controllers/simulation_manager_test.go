package controllers

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel/trace/noop"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/toolcell/toolcell/api/v1alpha1"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/telemetry"
)

// simManager is one manager process: the real reconciler, with a cache and a work queue that the schedule drives.
type simManager struct {
	workQueue
	world      *world
	executions *ExecutionReconciler
	tools      *ToolReconciler
	links      *simLinks

	cache map[objectKey]client.Object
	// seen is how far into the API server's history each kind's watch has come.
	seen        map[string]int
	due         map[string]time.Time
	reconciling bool
}

var quietly = log.IntoContext(context.Background(), logr.Discard())

func (w *world) newManager() *simManager {
	m := &simManager{world: w}
	m.start()
	return m
}

// start lists from a point that may be well in the past, as a standby's cache can be.
func (m *simManager) start() {
	w := m.world
	*m = simManager{
		world: w,
		links: &simLinks{world: w, byPod: map[types.UID]*simLink{}},
		cache: map[objectKey]client.Object{},
		seen:  map[string]int{},
		due:   map[string]time.Time{},
	}
	cluster := Cluster{
		Client:    simClient{cache: reader{m.cache}, world: w},
		Live:      reader{w.api.objects},
		Links:     m.links,
		Telemetry: telemetry.New(nil, noop.NewTracerProvider()),
		Clock:     w.clock,
		Settings:  sandboxpod.Settings{RunnerImage: "runner", Delivery: sandboxpod.ImageVolume, FirstUID: 1000, LastUID: 9999, WarmLifetime: time.Hour},
	}.WithPools()
	m.tools = &ToolReconciler{Cluster: cluster}
	_ = m.tools.waker.Start(quietly, m)
	m.executions = NewExecutionReconciler(cluster, nil, &events.FakeRecorder{}, 2)
	m.executions.spawn = func(f func()) { f() }
	_ = m.executions.waker.Start(quietly, m)
	m.watch(len(w.api.history))
}

func (m *simManager) crash() {
	m.world.note("a manager restarts")
	m.start()
}

// Add implements the work queue.
func (m *simManager) Add(request ctrl.Request) { m.due[request.Name] = m.world.clock.Now() }

// watch brings up to n changes into the cache. The watches of different kinds run independently.
func (m *simManager) watch(n int) {
	w := m.world
	for _, kind := range []string{"ToolExecution", "Tool", "Pod", "NetworkPolicy"} {
		end := min(m.seen[kind]+n, len(w.api.history))
		if w.faulty && w.rand.IntN(2) == 0 {
			end -= w.rand.IntN(end - m.seen[kind] + 1)
		}
		for _, c := range w.api.history[m.seen[kind]:end] {
			if c.key.kind == kind {
				m.see(c)
			}
		}
		m.seen[kind] = end
	}
}

func (m *simManager) see(c change) {
	trimmed, _ := trimFinished(c.object)
	if m.cache[c.key] = trimmed.(client.Object); c.deleted {
		delete(m.cache, c.key)
	}
	switch object := c.object.(type) {
	case *v1alpha1.ToolExecution, *v1alpha1.Tool:
		m.Add(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(object)})
	case *corev1.Pod:
		for _, request := range append(executionOfPod(quietly, object), m.tools.toolOfPod(quietly, object)...) {
			m.Add(request)
		}
	}
}

// busy leaves out a full pool's alarm, which is set for when its Pods have aged.
func (m *simManager) busy() bool {
	for name, due := range m.due {
		if name != toolName || due.Sub(m.world.clock.Now()) < 10*time.Minute {
			return true
		}
	}
	return false
}

func (m *simManager) reconcileDue() (some bool) {
	for _, name := range slices.Sorted(maps.Keys(m.due)) {
		if !m.due[name].After(m.world.clock.Now()) {
			m.reconcile(name)
			some = true
		}
	}
	return some
}

func (m *simManager) reconcile(name string) {
	if m.reconciling {
		return
	}
	m.reconciling = true
	defer func() {
		m.reconciling = false
		if r := recover(); r == (crash{}) {
			m.crash()
		} else if r != nil {
			panic(r)
		}
	}()
	delete(m.due, name)
	reconcile := m.executions.Reconcile
	if name == toolName {
		reconcile = m.tools.Reconcile
	}
	result, err := reconcile(quietly, ctrl.Request{NamespacedName: types.NamespacedName{Namespace: "agents", Name: name}})
	if err != nil {
		result.RequeueAfter = 10 * time.Millisecond
	}
	if _, woken := m.due[name]; !woken && result.RequeueAfter > 0 {
		m.due[name] = m.world.clock.Now().Add(result.RequeueAfter)
	}
}
