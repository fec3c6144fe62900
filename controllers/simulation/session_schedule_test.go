package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	sandboxpod "github.com/toolcell/toolcell/internal/manager/pod"
)

// TestSimulationOfSessions plays TestSimulation's faults on sessions and their calls, with logs that rotate and people who
// close, delete and replace the sessions.
func TestSimulationOfSessions(t *testing.T) {
	seen := map[string]int{}
	count := *schedules * 3 / 5
	if testing.Short() {
		count /= 10
	}
	for seed := *firstSeed; seed < *firstSeed+max(count, 1); seed++ {
		w := playSessions(t, seed)
		if w.broken != "" {
			t.Fatalf("seed %d: %s\n%s", seed, w.broken, strings.Join(w.trace, "\n"))
		}
		for _, e := range w.witness.results {
			if e.Spec.SessionRef != nil {
				seen[string(e.Status.Reason)]++
			}
		}
		for _, session := range w.witness.endedSessions {
			seen["session "+string(session.Status.Reason)]++
		}
	}
	t.Log(seen)
	for _, outcome := range []string{"Completed", "Cancelled", "SessionEnded", "SessionNotFound", "session Closed", "session Idle", "session Lost"} {
		if seen[outcome] == 0 && count >= 300 {
			t.Errorf("no schedule had the outcome %s, so the faults do not reach it", outcome)
		}
	}
}

// sessionSchedule adds sessions to a schedule.
type sessionSchedule struct {
	*schedule
	calls int
}

func playSessions(t *testing.T, seed uint64) (w *world) {
	synctest.Test(t, func(t *testing.T) {
		w = newWorld(t, seed)
		defer w.stop()
		s := &sessionSchedule{schedule: &schedule{world: w, withSessions: true}}
		s.arrange()
		first := s.open("x")
		if !s.oneIn(4) {
			w.awaitSession(first, v1alpha1.SessionReady)
		}
		w.faulty = true
		s.submit("a")
		for range 4 {
			s.call()
		}
		for range 200 + w.rand.IntN(700) {
			if s.turn(); s.oneIn(60) {
				s.disturbSession()
			}
		}
		s.calmDown()
	})
	return w
}

func (s *sessionSchedule) open(name string) *v1alpha1.ToolSession {
	return s.openSession(name, func(spec *v1alpha1.ToolSessionSpec) {
		if spec.IdleSeconds = new(int32(60)); s.oneIn(3) {
			spec.Keep = v1alpha1.KeepNothing
		}
	})
}

func (s *sessionSchedule) call() {
	s.calls++
	options := []callOption{inSession(pick(s.world, list[v1alpha1.ToolSession](s.world)))}
	if s.oneIn(4) {
		options = append(options, large)
	}
	if s.oneIn(4) {
		options = append(options, asCommand)
	}
	s.world.submit(fmt.Sprint("call-", s.calls), options...)
}

func (s *sessionSchedule) disturbSession() {
	sessions := list[v1alpha1.ToolSession](s.world)
	switch session, n := pick(s.world, sessions), s.rand.IntN(16); {
	case n == 0:
		s.note("someone closes session %s", session.Name)
		edit(s.world, session, func(session *v1alpha1.ToolSession) { session.Spec.Close = true })
	case n == 1:
		s.note("someone replaces session %s", session.Name)
		if receipt := session.Status.Receipt; receipt != nil {
			s.witness.logsLost[types.UID(receipt.PodUID)] = true
		}
		s.remove(session)
		s.open(session.Name)
	case n == 2:
		edit(s.world, session, func(session *v1alpha1.ToolSession) { session.Spec.LifetimeSeconds = new(1 + s.rand.Int32N(200)) })
	case n == 3 && len(sessions) == 1:
		s.open("y")
	case n < 8:
		if pod := pick(s.world, list[corev1.Pod](s.world)); pod != nil && s.containers[pod.UID] != nil && s.containers[pod.UID].session != nil {
			s.note("the log of %s is rotated", pod.Name)
			s.containers[pod.UID].rotateLog()
			s.witness.logsRotated[pod.UID] = true
		}
	default:
		s.call()
	}
}

// checkSession checks a version of a session that was stored.
func (ws *witness) checkSession(before, after *v1alpha1.ToolSession) {
	w := ws.world
	if final := ws.endedSessions[after.UID]; final != nil {
		w.require(equality.Semantic.DeepEqual(final.Status, after.Status), "the end of session %s changed", after.Name)
	} else if after.Status.Finished() {
		w.note("session %s ends as %s: %s", after.Name, after.Status.Reason, after.Status.Message)
		ws.endedSessions[after.UID] = after
	}
	if before != nil && before.Status.Receipt != nil {
		w.require(equality.Semantic.DeepEqual(before.Status.Receipt, after.Status.Receipt), "session %s moved", after.Name)
	}
}

// checkCallsInSessions is for the end. Each call ran in its own session's Pod, and the scripts in the order of their creation.
func (ws *witness) checkCallsInSessions() {
	w, latest := ws.world, map[string]*v1alpha1.ToolExecution{}
	for _, script := range ws.order {
		e := ws.results[script]
		if e == nil || e.Spec.SessionRef == nil || e.Status.Reason != v1alpha1.ReasonCompleted {
			continue
		}
		uid := e.Status.Receipt.SessionUID
		_, holder := sandboxpod.HolderOf(w.lastVersionOfPod(e.Status.Receipt.PodUID))
		w.require(uid == string(e.Spec.SessionRef.UID) && uid == string(holder), "%s ran in another session", script)
		// An edit before the first status write moves a call within its second.
		edited := slices.ContainsFunc(ws.versionsOf(script)[1:], func(e *v1alpha1.ToolExecution) bool { return e.Status.Phase == "" })
		if plan.RunsBeside(&e.Spec.Call, e.Status.Receipt.Keep) || edited {
			continue
		}
		if before := latest[uid]; before != nil {
			w.require(before.UID < e.UID, "%s ran after %s", script, scriptOf(before))
		}
		latest[uid] = e
	}
}

func (w *world) lastVersionOfPod(uid string) (last *corev1.Pod) {
	changes, _ := w.store.Changes(0)
	for _, change := range changes {
		if pod, ok := change.After.(*corev1.Pod); ok && string(pod.UID) == uid {
			last = pod
		}
	}
	return last
}

// awaitSessionsEnd allows for a session that waits for a place, and then for its idle time.
func (s *schedule) awaitSessionsEnd() {
	open := func(session *v1alpha1.ToolSession) bool { return !session.Status.Finished() }
	s.require(s.stepUntil(8*time.Minute, func() bool { return !slices.ContainsFunc(list[v1alpha1.ToolSession](s.world), open) }), "a session does not end")
}
