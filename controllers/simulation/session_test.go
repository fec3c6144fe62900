package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/fakeapi/runtimeclient"
)

func allowSessions(w *world, tool *v1alpha1.Tool) {
	edit(w, current(w, tool), func(t *v1alpha1.Tool) { t.Spec.Sessions = &v1alpha1.Sessions{} })
}

func (w *world) openSession(name string, options ...func(*v1alpha1.ToolSessionSpec)) *v1alpha1.ToolSession {
	session := &v1alpha1.ToolSession{
		ObjectMeta: metav1.ObjectMeta{Namespace: agents, Name: name},
		Spec:       v1alpha1.ToolSessionSpec{ToolRef: v1alpha1.ToolReference{Name: toolName}, TTLSecondsAfterFinished: new(int32(-1))},
	}
	for _, option := range options {
		option(&session.Spec)
	}
	return w.create(session).(*v1alpha1.ToolSession)
}

func (w *world) awaitSession(session *v1alpha1.ToolSession, phase v1alpha1.SessionPhase) v1alpha1.ToolSessionStatus {
	w.t.Helper()
	w.await(time.Minute, "session "+session.Name+" is "+string(phase), func() bool { return current(w, session).Status.Phase == phase })
	return current(w, session).Status
}

// readySession starts a manager, and opens a session of a Tool without a pool.
func (w *world) readySession(sandbox v1alpha1.Sandbox, options ...func(*v1alpha1.ToolSessionSpec)) (*v1alpha1.ToolSession, *container) {
	w.t.Helper()
	w.startManager()
	allowSessions(w, w.register(0, sandbox))
	session := w.openSession("s", options...)
	return session, w.containers[types.UID(w.awaitSession(session, v1alpha1.SessionReady).Receipt.PodUID)]
}

func (w *world) expectEnd(limit time.Duration, session *v1alpha1.ToolSession, reason v1alpha1.Reason, says string) v1alpha1.ToolSessionStatus {
	w.t.Helper()
	w.await(limit, "the session has ended", func() bool { return current(w, session).Status.Finished() })
	status := current(w, session).Status
	if status.Reason != reason || !strings.Contains(status.Message, says) {
		w.t.Fatalf("the session ended as %s: %s; want %s saying %q", status.Reason, status.Message, reason, says)
	}
	return status
}

func inSession(session *v1alpha1.ToolSession) callOption {
	return func(e *v1alpha1.ToolExecution) {
		ofTool(e)
		e.Spec.SessionRef = &v1alpha1.SessionReference{Name: session.Name, UID: session.UID}
	}
}

// asCommand makes the script the command's second word.
func asCommand(e *v1alpha1.ToolExecution) {
	e.Spec.Call.Command, e.Spec.Call.Script = []string{"echo", *e.Spec.Call.Script}, nil
}

func (w *world) createPolicy(spec v1alpha1.ToolPolicySpec) *v1alpha1.ToolPolicy {
	return w.create(&v1alpha1.ToolPolicy{ObjectMeta: metav1.ObjectMeta{GenerateName: "policy-"}, Spec: spec}).(*v1alpha1.ToolPolicy)
}

func idleFor(seconds int32) func(*v1alpha1.ToolSessionSpec) {
	return func(spec *v1alpha1.ToolSessionSpec) { spec.IdleSeconds = &seconds }
}

func TestACallInASessionCostsTwoWrites(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		session, _ := w.readySession(python())
		w.run(time.Second)
		writes := slices.DeleteFunc(w.requestsDuring(func() {
			for i := range 20 {
				w.expect(time.Second, w.submit(fmt.Sprint("c", i), inSession(session)), v1alpha1.ReasonCompleted, "")
			}
			w.run(3 * time.Second)
		}), func(r runtimeclient.Request) bool { return r.Object == nil })
		if calls := current(w, session).Status.Calls; len(writes) != 2*20+1 || calls != 20 {
			t.Errorf("the session counts %d calls, after these writes: %v", calls, writes)
		}
	})
}

func TestScriptsKeepTheirOrderAcrossALeaderAndCommandsRunBeside(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		session, c := w.readySession(python())
		calls := []*v1alpha1.ToolExecution{w.submit("z", inSession(session), lasting), w.submit("y", inSession(session))}
		w.awaitRun(calls[0])
		w.expect(time.Second, w.submit("beside", inSession(session), asCommand), v1alpha1.ReasonCompleted, "")
		if waiting := current(w, calls[1]).Status; waiting.Reason != v1alpha1.ReasonQueued || waiting.Sequence == 0 {
			t.Errorf("got %+v", waiting)
		}
		w.stopManager(w.managers[0])
		calls = append(calls, w.submit("x", inSession(session), large), w.submit("w", inSession(session)))
		c.session.finishCalls(true)
		c.rotateLog()
		w.startManager()
		var want []string
		for _, call := range calls {
			if status := w.expect(5*time.Second, call, v1alpha1.ReasonCompleted, ""); status.Stdout != scriptOf(call) {
				t.Errorf("got %+v", status)
			}
			want = append(want, scriptOf(call))
		}
		if !slices.Equal(c.session.ran, want) {
			t.Errorf("ran %v", c.session.ran)
		}
	})
}

func TestACallThatWasDeletedWithNoManagerIsStoppedByTheNext(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		session, c := w.readySession(python())
		call := w.submit("a", inSession(session), lasting)
		w.awaitRun(call)
		w.stopManager(w.managers[0])
		w.remove(call)
		w.startManager()
		w.await(2*time.Second, "the call has stopped", func() bool { return len(c.session.running) == 0 })
		w.expect(time.Second, w.submit("b", inSession(session)), v1alpha1.ReasonCompleted, "")
	})
}

func TestAnIdleSessionEndsWithNoManagerAndSaysWhyLater(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		session, c := w.readySession(python(), idleFor(10))
		call := w.submit("a", inSession(session), lasting)
		w.awaitRun(call)
		w.stopManager(w.managers[0])
		if w.run(20 * time.Second); c.session.closed {
			t.Fatal("it was idle while a call ran")
		}
		c.session.finishCalls(true)
		w.await(11*time.Second, "its processes are dead", func() bool { return c.session.closed })
		c.rotateLog()
		w.await(2*time.Minute, "its runner has exited", func() bool { return c.ctx.Err() != nil })
		w.startManager()
		w.expect(time.Minute, call, v1alpha1.ReasonCompleted, "")
		if status := w.expectEnd(time.Minute, session, v1alpha1.ReasonIdle, "10 s"); status.Calls != 1 {
			t.Errorf("got %+v", status)
		}
		late := w.expect(time.Second, w.submit("b", inSession(session)), v1alpha1.ReasonSessionEnded, "as Idle")
		if !late.SessionEnded || !meta.IsStatusConditionFalse(late.Conditions, v1alpha1.ConditionStarted) {
			t.Errorf("got %+v", late)
		}
		w.await(time.Second, "the Pod is gone", func() bool { return len(list[corev1.Pod](w)) == 0 })
	})
}

func TestALifetimeCanChangeWithinItsBounds(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		session, c := w.readySession(python(), idleFor(9999), func(spec *v1alpha1.ToolSessionSpec) { spec.LifetimeSeconds = new(int32(10)) })
		w.createPolicy(v1alpha1.ToolPolicySpec{MaxSessionSeconds: new(int32(100))})
		edit(w, current(w, session), func(s *v1alpha1.ToolSession) { s.Spec.LifetimeSeconds = new(int32(500)) })
		w.run(90 * time.Second)
		status := current(w, session).Status
		if status.Phase != v1alpha1.SessionReady || status.ExpiryTime.Sub(status.StartTime.Time) != 100*time.Second || !strings.Contains(status.Message, "maxSessionSeconds") {
			t.Fatalf("got %+v", status)
		}
		call := w.submit("a", inSession(session), lasting)
		w.awaitRun(call)
		w.stopManager(w.managers[0])
		w.await(11*time.Second, "the runner has ended it", func() bool { return c.session.closed })
		w.startManager()
		if cut := w.expect(time.Second, call, v1alpha1.ReasonSessionEnded, "as Expired"); !meta.IsStatusConditionTrue(cut.Conditions, v1alpha1.ConditionStarted) || cut.Stdout == "" {
			t.Errorf("got %+v", cut)
		}
		w.expectEnd(time.Second, w.openSession("long", func(spec *v1alpha1.ToolSessionSpec) { spec.LifetimeSeconds = new(int32(101)) }), v1alpha1.ReasonPolicyDenied, "at most 100")
	})
}

func TestSessionsAndOneShotCallsDoNotWaitForEachOther(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.createPolicy(v1alpha1.ToolPolicySpec{MaxConcurrent: new(int32(1)), MaxSessions: new(int32(1))})
		first, _ := w.readySession(python())
		second := w.openSession("second")
		waiting := w.submit("waiting", inSession(second))
		w.expect(10*time.Second, w.submit("one-shot", ofTool), v1alpha1.ReasonCompleted, "")
		w.awaitRun(w.submit("holder", ofTool, lasting))
		w.expect(time.Second, w.submit("a", inSession(first)), v1alpha1.ReasonCompleted, "")
		w.stopManager(w.managers[0])
		w.startManager()
		w.run(5 * time.Second)
		if status := current(w, second).Status; status.Reason != v1alpha1.ReasonQueued || !strings.Contains(status.Message, "maxSessions") {
			t.Errorf("got %+v", status)
		}
		edit(w, current(w, first), func(s *v1alpha1.ToolSession) { s.Spec.Close = true })
		w.expect(10*time.Second, waiting, v1alpha1.ReasonCompleted, "")
	})
}

func TestASessionWaitsForRoomInAQuota(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.limitPods(agents, 1)
		first, _ := w.readySession(python())
		second := w.openSession("second")
		w.await(5*time.Second, "it says why it waits", func() bool { return strings.Contains(current(w, second).Status.Message, "ResourceQuota") })
		w.remove(first)
		w.await(5*time.Second, "it is ready", func() bool { return current(w, second).Status.Phase == v1alpha1.SessionReady })
	})
}

func TestGrantsAreRenewedUntilAPolicyRefuses(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		policy := w.createPolicy(v1alpha1.ToolPolicySpec{Egress: &v1alpha1.EgressGrant{Hosts: []string{"a.test"}}})
		sandbox := python()
		sandbox.Network = &v1alpha1.Network{Allow: []string{"a.test"}}
		session, c := w.readySession(sandbox, idleFor(9999))
		if w.run(11 * time.Minute); len(slices.Compact(c.session.grants)) != 3 {
			t.Errorf("the runner has had %d grants", len(c.session.grants))
		}
		// The renewal is planned from the API server, so it does not depend on the watch.
		w.stalledWatches["ToolPolicy"] = true
		edit(w, policy, func(p *v1alpha1.ToolPolicy) { p.Spec.Egress.Hosts = []string{"b.test"} })
		w.expect(time.Second, w.submit("a", inSession(session)), v1alpha1.ReasonPolicyDenied, "a.test")
		w.expectEnd(5*time.Minute, session, v1alpha1.ReasonPolicyDenied, "a.test")
	})
}

func TestAPolicyBindsASessionsCallsAtOnceOrIfTheWatchIsBrokenInASecond(t *testing.T) {
	for stalled, wait := range map[bool]time.Duration{false: 0, true: time.Second} {
		simulate(t, func(t *testing.T, w *world) {
			session, _ := w.readySession(python())
			w.expect(time.Second, w.submit("a", inSession(session)), v1alpha1.ReasonCompleted, "")
			w.stalledWatches["ToolPolicy"] = stalled
			policy := w.createPolicy(v1alpha1.ToolPolicySpec{Images: []string{"other"}})
			pass(wait)
			w.expect(time.Second, w.submit("b", inSession(session)), v1alpha1.ReasonPolicyDenied, "images")
			w.stalledWatches["ToolPolicy"] = true
			w.remove(policy)
			w.expect(time.Second, w.submit("c", inSession(session)), v1alpha1.ReasonCompleted, "")
		})
	}
}

func TestEditingOrDeletingTheToolLeavesASessionAlone(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		session, _ := w.readySession(python())
		w.remove(list[v1alpha1.Tool](w)[0])
		w.expect(time.Second, w.submit("a", inSession(session)), v1alpha1.ReasonCompleted, "")
		w.expectEnd(time.Second, w.openSession("other"), v1alpha1.ReasonToolNotFound, "")
	})
}

func TestAFailedResetEndsTheSessionBeforeTheNextCall(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		session, _ := w.readySession(python(), func(spec *v1alpha1.ToolSessionSpec) { spec.Keep = v1alpha1.KeepNothing })
		spoiler := w.submit("a", inSession(session), func(e *v1alpha1.ToolExecution) { e.Spec.Call.Args = []string{spoilingArgument} })
		next := w.submit("b", inSession(session), asCommand)
		w.expect(time.Second, spoiler, v1alpha1.ReasonCompleted, "")
		if w.expect(time.Second, next, v1alpha1.ReasonSessionEnded, "ResetFailed"); w.witness.runsOf(next) > 0 {
			t.Error("the next call ran")
		}
		w.expectEnd(time.Second, session, v1alpha1.ReasonResetFailed, "something is left")
	})
}

func TestASessionOutlastsAnOutageAndNotADeadNode(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		session, c := w.readySession(python(), idleFor(9999))
		c.frozen = true
		w.run(time.Minute)
		call := w.submit("a", inSession(session))
		w.run(2 * time.Minute)
		c.frozen = false
		w.expect(time.Minute, call, v1alpha1.ReasonCompleted, "")
		c.frozen = true
		w.run(time.Minute)
		call = w.submit("b", inSession(session))
		w.expectEnd(5*time.Minute, session, v1alpha1.ReasonLost, "has not answered")
		w.expect(time.Second, call, v1alpha1.ReasonSessionEnded, "as Lost")
	})
}
