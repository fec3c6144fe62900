package controllers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/controllers/execution"
	"github.com/toolcell/toolcell/controllers/keys"
	"github.com/toolcell/toolcell/controllers/networkpolicy"
	"github.com/toolcell/toolcell/controllers/session"
	"github.com/toolcell/toolcell/controllers/sweep"
	"github.com/toolcell/toolcell/controllers/tool"
	"github.com/toolcell/toolcell/internal/manager/binding"
	"github.com/toolcell/toolcell/internal/manager/link"
	"github.com/toolcell/toolcell/internal/manager/nodes"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/internal/manager/queue"
	"github.com/toolcell/toolcell/internal/manager/rules"
	"github.com/toolcell/toolcell/internal/manager/start"
	"github.com/toolcell/toolcell/internal/manager/telemetry"
	"github.com/toolcell/toolcell/internal/manager/transfer"
	"github.com/toolcell/toolcell/internal/protocol/permit"
)

// backlogWorkers is how many executions deep in a queue are reconciled at once. Each costs a status write at most, and
// thousands of those at full speed would leave the API server little for the calls that can run.
const backlogWorkers = 2

// Controller names a controller, as in its metrics.
type Controller string

// The controllers.
const (
	Executions      Controller = "toolexecution"
	Sessions        Controller = "toolsession"
	Tools           Controller = "tool"
	NetworkPolicies Controller = "networkpolicy"
	Keys            Controller = "keys"
	StoreKey        Controller = "storekey"
	Sweep           Controller = "sweep"
)

// Config is what the controllers need from outside.
type Config struct {
	// Client reads from the cache, and Live from the API server.
	Client    client.Client
	Live      client.Reader
	Transport link.Transport
	Exec      transfer.Exec
	Telemetry *telemetry.Telemetry
	Recorder  events.EventRecorder
	// CallerOf returns who is known to have created an execution or a session, or "".
	CallerOf func(context.Context, client.Object) string

	Settings sandboxpod.Settings
	// Namespaces are those that the manager serves, or empty for all.
	Namespaces  []string
	MaxStarting int
	// OwnSecrets are those of the other parts of Toolcell, which no route may use.
	OwnSecrets []string
}

// Wake asks for a reconcile. Those that are not urgent come after all that are. It must not block.
type Wake func(controller Controller, key types.NamespacedName, urgent bool)

// Set is the controllers of one manager.
type Set struct {
	config Config
	wake   Wake
	queue  *queue.Queue
	pods   *binding.Pods
	links  *link.Links
	nodes  *nodes.Monitor

	executions      *execution.Reconciler
	sessions        *session.Reconciler
	tools           *tool.Reconciler
	networkPolicies *networkpolicy.Reconciler
	keys            *keys.Reconciler
	storeKey        *keys.Store
	sweep           *sweep.Reconciler

	leading, restored atomic.Bool
	// These are semaphores.
	restoring, backlog chan struct{}
}

// NewSet joins the controllers and their parts. Their links last until ctx ends.
func NewSet(ctx context.Context, c Config, wake Wake) *Set {
	s := &Set{config: c, restoring: make(chan struct{}, 1), backlog: make(chan struct{}, backlogWorkers)}
	s.wake = func(controller Controller, key types.NamespacedName, urgent bool) {
		// Nothing drains a standby's work queues, so they would keep every name that it ever saw.
		if s.leading.Load() {
			wake(controller, key, urgent)
		}
	}
	urgently := func(controller Controller) func(types.NamespacedName) {
		return func(key types.NamespacedName) { s.wake(controller, key, true) }
	}
	s.queue = queue.New(c.MaxStarting, queue.Wake{Execution: urgently(Executions), Session: urgently(Sessions), Tool: urgently(Tools)})
	wakeOwner := func(pod types.UID) { s.wakeOwner(ctx, pod) }
	s.links = link.New(ctx, c.Transport, wakeOwner)
	s.nodes = nodes.New(ctx, nodes.Config{Ask: nodes.Asker{Log: c.Transport.Log, Live: c.Live}.Ask, State: s.podState, Changed: wakeOwner})
	s.pods = binding.New(c.Client, c.Live, c.Settings, binding.Notify{Deleted: s.links.Close, Gone: s.links.PodGone, Returned: urgently(Tools)})

	s.keys = &keys.Reconciler{Client: c.Client, Live: c.Live, Namespace: c.Settings.Namespace}
	reader := rules.Reader{
		Cache: c.Client, Settings: c.Settings, KeyProblem: s.keys.Problem,
		Authority: s.keys.Authority, OwnSecrets: slices.Concat(keys.OwnSecrets, c.OwnSecrets),
	}
	starter := &start.Starter{
		Client: c.Client, Live: c.Live, Settings: c.Settings, Rules: reader, Queue: s.queue, Pods: s.pods, Links: s.links,
		Nodes: s.nodes, Recorder: c.Recorder, CallerOf: c.CallerOf,
	}
	s.storeKey = &keys.Store{Client: c.Client, Live: c.Live, Namespace: c.Settings.Namespace}
	transfers := transfer.New(ctx, transfer.Config{
		Access: s.storeKey, Namespace: c.Settings.Namespace, Exec: c.Exec, Meter: c.Telemetry,
		Changed: urgently(Executions), Littered: func() { s.wake(Sweep, types.NamespacedName{}, true) },
	})
	s.sweep = &sweep.Reconciler{Cache: c.Client, Live: c.Live, Store: transfers}
	s.executions = &execution.Reconciler{
		Starter: starter, Sign: s.keys.Sign, Telemetry: c.Telemetry, Transfers: transfers,
		Wake: func(key types.NamespacedName) { s.wake(Executions, key, s.Urgent(ctx, Executions, key)) },
	}
	s.sessions = &session.Reconciler{Starter: starter, Sign: s.keys.Sign, Telemetry: c.Telemetry, HasCalls: s.executions.HasCallsIn, Wake: urgently(Sessions)}
	s.tools = &tool.Reconciler{Client: c.Client, Settings: c.Settings, Rules: reader, Queue: s.queue, Pods: s.pods, Links: s.links, Nodes: s.nodes, Wake: urgently(Tools)}
	s.networkPolicies = &networkpolicy.Reconciler{Cache: c.Client, Settings: c.Settings, Pods: s.pods, Telemetry: c.Telemetry, Wake: urgently(NetworkPolicies)}

	for name, stage := range map[string]queue.Stage{"waiting": queue.Waiting, "starting": queue.Starting, "stuck": queue.Stuck, "running": queue.Running} {
		ifLeading := func(count func(queue.Stage) int) func() int {
			return func() int {
				if !s.restored.Load() {
					return 0 // A standby has places in line too, and must not count them a second time.
				}
				return count(stage)
			}
		}
		c.Telemetry.WatchQueue(name, ifLeading(s.queue.Count))
		c.Telemetry.WatchSessions(name, ifLeading(s.queue.CountSessions))
	}
	c.Telemetry.WatchSilentNodes(func() int { return len(s.nodes.Silent()) })
	c.Telemetry.WatchRunnerFallback(s.pods.FellBack)
	return s
}

// Lead has all that is in the cache reconciled, and from then on whatever changes.
func (s *Set) Lead(ctx context.Context) error {
	s.leading.Store(true)
	s.wake(Keys, types.NamespacedName{}, true)
	for _, list := range []client.ObjectList{&v1alpha1.ToolExecutionList{}, &v1alpha1.ToolSessionList{}, &v1alpha1.ToolList{}, &corev1.PodList{}, &networkingv1.NetworkPolicyList{}, &corev1.ServiceList{}} {
		if err := s.config.Client.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		if err := meta.EachListItem(list, func(object runtime.Object) error {
			s.wakeConcerned(ctx, nil, object.(client.Object))
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// Saw takes each change of the cache, in order for each kind. before is nil for a creation, and after for a deletion.
func (s *Set) Saw(ctx context.Context, before, after client.Object) {
	switch object := cmp.Or(after, before).(type) {
	case *corev1.Namespace:
		if served := s.config.Namespaces; len(served) > 0 && !slices.Contains(served, object.Name) {
			return
		}
	case *corev1.Pod:
		if after != nil && before != nil && before.GetUID() != after.GetUID() {
			// After a break in the watch, a Pod and a later one of its name look like one that changed.
			s.Saw(ctx, before, nil)
			before = nil
		}
		if after == nil {
			s.pods.SawLeave(object)
		} else {
			s.pods.Saw(object)
		}
	}
	s.wakeConcerned(ctx, before, after)
}

func (s *Set) wakeConcerned(ctx context.Context, before, after client.Object) {
	s.executions.Saw(ctx, before, after)
	s.sessions.Saw(ctx, before, after)
	s.tools.Saw(ctx, before, after)
	s.networkPolicies.Saw(before, after)
	if keys.Concerns(cmp.Or(after, before)) {
		s.wake(Keys, types.NamespacedName{}, true)
	}
	if service, ok := cmp.Or(after, before).(*corev1.Service); ok && service.Name == permit.Service {
		s.wake(StoreKey, types.NamespacedName{}, true)
		s.wake(Sweep, types.NamespacedName{}, true)
	}
}

func (s *Set) podState(pod types.UID) nodes.PodState {
	switch {
	case s.links.View(pod, "").Responsive:
		return nodes.Answering
	case s.pods.Owners(pod) == binding.Owners{}:
		return nodes.Gone
	}
	return nodes.Awaited
}

func (s *Set) wakeOwner(ctx context.Context, pod types.UID) {
	switch owners := s.pods.Owners(pod); {
	case owners.Held():
		s.executions.WakeFor(ctx, owners)
		s.sessions.WakeFor(owners)
	case owners.Tool != "":
		s.wake(Tools, types.NamespacedName{Namespace: owners.Namespace, Name: owners.Tool}, true)
	}
}

// Urgent is false for work that no caller is about to gain from: on an execution deep in a queue, or on a stored result.
func (s *Set) Urgent(ctx context.Context, controller Controller, key types.NamespacedName) bool {
	if controller != Executions {
		return true
	}
	if inQueue, inBacklog := s.queue.Holds(key); inQueue {
		return !inBacklog
	}
	var cached v1alpha1.ToolExecution
	return s.config.Client.Get(ctx, key, &cached) != nil || !cached.Status.Finished()
}

// Reconcile runs a controller for one object. It returns when to come back if nothing happens before, or the zero time.
func (s *Set) Reconcile(ctx context.Context, controller Controller, key types.NamespacedName) (time.Time, error) {
	if err := s.restore(ctx); err != nil {
		return time.Time{}, err
	}
	switch controller {
	case Sessions:
		return s.sessions.Reconcile(ctx, key)
	case Tools:
		return s.tools.Reconcile(ctx, key)
	case NetworkPolicies:
		return s.networkPolicies.Reconcile(ctx, key)
	case Keys:
		return s.keys.Reconcile(ctx, key)
	case StoreKey:
		return s.storeKey.Reconcile(ctx)
	case Sweep:
		return s.sweep.Reconcile(ctx, key)
	}
	if _, inBacklog := s.queue.Holds(key); inBacklog {
		s.backlog <- struct{}{}
		defer func() { <-s.backlog }()
	}
	return s.executions.Reconcile(ctx, key)
}

// restore reads what the leader before has left, ahead of this one's first decision.
func (s *Set) restore(ctx context.Context) error {
	if s.restored.Load() {
		return nil
	}
	s.restoring <- struct{}{}
	defer func() { <-s.restoring }()
	if s.restored.Load() {
		return nil
	}
	if err := s.pods.Restore(ctx, s.config.Namespaces); err != nil {
		return err
	}
	err := errors.Join(s.executions.RestoreQueue(ctx), s.sessions.RestoreQueue(ctx))
	s.restored.Store(err == nil)
	return err
}
