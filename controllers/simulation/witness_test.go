package simulation

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/runtimeclient"
)

const (
	// denyingPolicy, a ToolPolicy, refuses every call. openingPolicy, a NetworkPolicy, opens every Pod.
	denyingPolicy, openingPolicy = "deny", "open"
)

// witness checks the promises, from what the tools and the store show. No manager can see it.
type witness struct {
	world *world
	// Executions are known by their scripts. The world's lock guards these three.
	runs  map[string]int
	order []string
	// endedOpen holds those whose tools ended while openingPolicy stood.
	endedOpen map[string]bool
	// logsLost holds the Pods whose logs a fault has put out of reach.
	logsLost map[types.UID]bool
	// logsRotated costs a session nothing for as long as its runner lives.
	logsRotated map[types.UID]bool

	// read is how much of the store's history has been checked, and results what that held.
	read          int
	results       map[string]*v1alpha1.ToolExecution
	endedSessions map[types.UID]*v1alpha1.ToolSession
}

func newWitness(w *world) witness {
	return witness{
		world: w, runs: map[string]int{}, endedOpen: map[string]bool{}, logsLost: map[types.UID]bool{},
		results: map[string]*v1alpha1.ToolExecution{}, logsRotated: map[types.UID]bool{}, endedSessions: map[types.UID]*v1alpha1.ToolSession{},
	}
}

func (ws *witness) runsOf(execution *v1alpha1.ToolExecution) (runs int) {
	ws.world.locked(func() { runs = ws.runs[scriptOf(execution)] })
	return runs
}

// versionsOf returns every version that the execution with a script has had.
func (ws *witness) versionsOf(script string) (versions []*v1alpha1.ToolExecution) {
	changes, _ := ws.world.store.Changes(0)
	for _, change := range changes {
		if e, ok := change.After.(*v1alpha1.ToolExecution); ok && scriptOf(e) == script {
			versions = append(versions, e)
		}
	}
	return versions
}

func (ws *witness) toolStarted(t *tool, script string) {
	w, c, runs := ws.world, t.container, 0
	w.note("%s runs %s", c.instance, script)
	w.locked(func() {
		ws.runs[script]++
		ws.order, runs = append(ws.order, script), ws.runs[script]
	})
	w.require(runs == 1, "%s ran twice", script)

	versions := ws.versionsOf(script)
	if w.require(len(versions) > 0, "a job has the script %q, which no call has", script); len(versions) == 0 {
		return
	}
	call := versions[0].Spec.Call
	w.require(call.Stdin == nil || *call.Stdin == string(t.Stdin), "%s ran without its stdin", script)
	if t.Network != nil {
		seal, _ := c.Seal()
		w.require(seal != nil && seal.Sealed && t.Network.Grant != "", "%s ran before its seal, or without a grant", script)
	}
	w.require(c.preload == nil || c.preload.done, "%s ran before its kernel was ready", script)
	for _, from := range call.FilesFrom {
		// A source that failed may have left no file, but one that is there must be its.
		inherited := t.file("out")
		w.require(inherited == "" || strings.HasPrefix(inherited, from.Execution+"#"), "%s inherited %q", script, inherited)
		w.require(inherited != "" || ws.hasFailed(from.Execution), "%s ran without the file of %s", script, from.Execution)
	}
}

func (ws *witness) hasFailed(name string) bool {
	changes, _ := ws.world.store.Changes(0)
	return slices.ContainsFunc(changes, func(change fakeapi.Change) bool {
		e, ok := change.After.(*v1alpha1.ToolExecution)
		return ok && e.Name == name && e.Status.Phase == v1alpha1.PhaseFailed
	})
}

func (ws *witness) toolEnded(script string) {
	_, err := ws.world.store.Get(fakeapi.Key{Kind: "NetworkPolicy", Namespace: agents, Name: openingPolicy})
	ws.world.locked(func() { ws.endedOpen[script] = err == nil })
}

// checkPodRequest checks what only a manager is to blame for. before is the Pod as the request found it.
func (ws *witness) checkPodRequest(request runtimeclient.Request, before fakeapi.Object) {
	w := ws.world
	switch request.Verb {
	case "create":
		w.require(len(w.store.List("NetworkPolicy", request.Namespace)) > 0 || w.faulty, "Pod %s was created before any NetworkPolicy", request.Name)
	case "patch", "update":
		// A patch may come from an old copy, so only what was stored shows whose the Pod is now.
		if after, err := w.store.Get(request.Key); err == nil {
			_, was := sandboxpod.HolderOf(before)
			_, is := sandboxpod.HolderOf(after)
			w.require(was == "" || was == is, "Pod %s was claimed twice", request.Name)
		}
	case "delete":
		// A Pod that was exposed and cannot be marked is deleted, and a second leader may decide from an older view.
		excused := w.faulty && (len(w.managers) > 1 || before.GetLabels()[sandboxpod.Label] == sandboxpod.Proxied)
		for _, s := range list[v1alpha1.ToolSession](w) {
			inUse := !s.Status.Finished() && s.Status.Receipt != nil && types.UID(s.Status.Receipt.PodUID) == before.GetUID()
			w.require(!inUse || excused, "the manager deleted the Pod of session %s", s.Name)
		}
		for _, e := range list[v1alpha1.ToolExecution](w) {
			inUse := e.Status.Phase == v1alpha1.PhaseRunning && types.UID(e.Status.Receipt.PodUID) == before.GetUID() && e.Spec.SessionRef == nil
			w.require(!inUse || excused, "the manager deleted the Pod of %s as it ran", scriptOf(e))
		}
	}
}

// catchUp checks each status that was stored since the last time.
func (ws *witness) catchUp() {
	w := ws.world
	changes, _ := w.store.Changes(ws.read)
	ws.read += len(changes)
	for _, change := range changes {
		if session, ok := change.After.(*v1alpha1.ToolSession); ok {
			before, _ := change.Before.(*v1alpha1.ToolSession)
			ws.checkSession(before, session)
		}
		e, isExecution := change.After.(*v1alpha1.ToolExecution)
		if !isExecution {
			continue
		}
		script := scriptOf(e)
		if final := ws.results[script]; final != nil {
			w.require(equality.Semantic.DeepEqual(final.Status, e.Status), "the result of %s changed", script)
		} else if e.Status.Finished() {
			w.note("%s ends as %s: %s", script, e.Status.Reason, e.Status.Message)
			ws.results[script] = e
		}
		if e.Status.Phase == v1alpha1.PhaseRunning {
			deny, err := w.store.Get(fakeapi.Key{Kind: "ToolPolicy", Name: denyingPolicy})
			// For a call in a session, a read of the policies stands for a second. Stored times have whole seconds.
			tooRecent := err == nil && e.Spec.SessionRef != nil && e.CreationTimestamp.Sub(deny.GetCreationTimestamp().Time) <= time.Second
			w.require(err != nil || deny.GetUID() > e.UID || tooRecent, "%s was committed against a policy that is older than it", script)
		}
	}
}

// checkResults is for the end, when every tool that will ever run has.
func (ws *witness) checkResults() {
	w := ws.world
	ws.catchUp()
	ws.checkCallsInSessions()
	for script, e := range ws.results {
		runs, s := ws.runsOf(e), e.Status
		w.require(runs == 0 || !meta.IsStatusConditionFalse(s.Conditions, v1alpha1.ConditionStarted), "%s ran, and says Started=False", script)
		if s.Reason == v1alpha1.ReasonCompleted {
			w.require(runs == 1, "%s completed after %d runs", script, runs)
			// What a manager did not hear is gone with the log, and then the result must say that it is missing.
			logLost := ws.logsLost[types.UID(s.Receipt.PodUID)]
			w.require(s.Stdout == script || (logLost && *s.StdoutTruncated), "%s completed with %q", script, s.Stdout)
			w.require(len(s.Files) == 1 || (logLost && s.FilesOmitted == 1), "%s completed without its file", script)
			w.require(s.Receipt.Network != v1alpha1.IsolationPolicyVerified || !ws.endedOpen[script], "%s completed in a Pod that was open", script)
		}
	}
}

// podsEverCreated is in the order of their creation.
func (w *world) podsEverCreated() (pods []*corev1.Pod) {
	changes, _ := w.store.Changes(0)
	for _, change := range changes {
		if pod, ok := change.After.(*corev1.Pod); ok && change.Before == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}
