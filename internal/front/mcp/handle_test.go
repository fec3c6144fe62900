package mcp

import (
	"context"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/front/conversation"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/fakesessions"
)

func in(handle string) object { return object{"script": "s", "session": handle} }

func TestAHandleKeepsStateOnAnyReplica(t *testing.T) {
	for _, protocol := range protocols {
		r := startReplicas(t, &fakesessions.Manager{}, Options{Idle: time.Minute}, notebook())
		session := r.connectAs(fakesessions.Namespace, protocol)
		list, err := session.ListTools(t.Context(), nil)
		if got := encode(list); err != nil || !strings.Contains(got, `"end_session":{`) || !strings.Contains(got, "Calls with the same handle share one sandbox") {
			t.Errorf("got %s (%v)", got, err)
		}
		first, second := session.open(), session.open()
		for _, handle := range []string{first, first, second} {
			if all, again := session.call("t", in(handle)); again != handle || strings.Contains(all, "lost") {
				t.Errorf("with %s, got %q", handle, all)
			}
		}
		sessions := r.Sessions()
		for i, want := range []int{0, 1, 0, 0, 1} {
			if got := r.Executions()[i].Spec.SessionRef; got.UID != sessions[want].UID {
				t.Errorf("call %d ran in %s", i, got.Name)
			}
		}
		if *sessions[0].Spec.IdleSeconds != 60 || strings.Contains(encode(sessions), "unanswered") {
			t.Errorf("the sessions are %s", encode(sessions))
		}
	}
}

func TestASessionAsksForItsToolsMaximumOnlyOnceItIsOpen(t *testing.T) {
	tool := notebook()
	tool.Spec.Sessions.MaxLifetimeSeconds = new(int32(7200))
	r := startReplicas(t, &fakesessions.Manager{Refuse: func(s *v1alpha1.ToolSession) v1alpha1.Reason {
		if s.Spec.LifetimeSeconds != nil {
			return v1alpha1.ReasonPolicyDenied
		}
		return ""
	}}, Options{}, tool)
	r.connect().open()
	if spec := r.Sessions()[0].Spec; *spec.LifetimeSeconds != 7200 || *spec.IdleSeconds != 900 {
		t.Errorf("got %s", encode(spec))
	}
}

func TestAHandleReachesOnlyItsOwnSession(t *testing.T) {
	second := notebook()
	second.Name = "second"
	r := startReplicas(t, &fakesessions.Manager{}, Options{}, notebook(), second)
	r.addTools("other", notebook())
	own := r.connect()
	live, ofStdio, replaced := own.open(), own.open(), own.open()
	relabelled, namesake := r.Sessions()[1].DeepCopy(), r.Sessions()[2]
	relabelled.Labels[conversation.Label] = "true"
	if _, err := r.Store.Update(relabelled); err != nil {
		t.Fatal(err)
	}
	if err := r.Store.Delete(fakeapi.KeyOf(namesake), "", ""); err != nil {
		t.Fatal(err)
	}
	if _, err := r.Store.Create(namesake); err != nil {
		t.Fatal(err)
	}

	unknown, _ := own.call("t", in("t-absent_01234567"), "SessionNotFound", "did not run")
	for name, c := range map[string]struct {
		caller       model
		tool, handle string
	}{
		"another namespace": {r.connectAs("other", ""), "t", live}, "another Tool": {own, "second", live},
		"a session of stdio": {own, "t", ofStdio}, "a namesake": {own, "t", replaced},
		"the session's name": {own, "t", r.Sessions()[0].Name}, "a path": {own, "t", "../tools/t_0"},
	} {
		for _, arguments := range []object{in(c.handle), {"session": c.handle, "end_session": true}} {
			if got, _ := c.caller.call(c.tool, arguments); got != unknown {
				t.Errorf("%s: got %q, and for an unknown handle %q", name, got, unknown)
			}
		}
	}
	if calls := r.Store.List("ToolExecution", ""); len(calls) != 3 || len(r.Open()) != 3 {
		t.Errorf("there are %d executions and %d open sessions", len(calls), len(r.Open()))
	}
}

func TestTheEndOfAHandlesSessionIsTold(t *testing.T) {
	const lost = "State was lost: the earlier session ended "
	t.Run("between calls", func(t *testing.T) {
		r := startReplicas(t, &fakesessions.Manager{}, Options{}, notebook())
		session := r.connect()
		old := session.open()
		r.End(r.Sessions()[0].Name, v1alpha1.ReasonIdle)
		if _, handle := session.call("t", in(old), lost+"(Idle)", "new, empty session"); handle == old || handle == "" {
			t.Errorf("the handle after %s is %q", old, handle)
		}
	})
	t.Run("just before the call arrives", func(t *testing.T) {
		m := &fakesessions.Manager{}
		m.Intercept = func(x *fakeapi.Exchange) bool {
			if x.Verb == fakeapi.VerbPatch && len(m.Sessions()) == 1 {
				m.End(m.Sessions()[0].Name, v1alpha1.ReasonExpired)
			}
			return false
		}
		session := startReplicas(t, m, Options{}, notebook()).connect()
		session.call("t", in(session.open()), lost+"(Expired)", "To keep this state")
	})
	t.Run("during a call, which is not sent again", func(t *testing.T) {
		r := startReplicas(t, &fakesessions.Manager{Run: func(e *v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus {
			if *e.Spec.Call.Script == "die" {
				return fakesessions.EndedWithSession(v1alpha1.ReasonLost, metav1.ConditionUnknown)
			}
			return fakesessions.Echo(e)
		}}, Options{}, notebook())
		session := r.connect()
		for _, handle := range []string{session.open(), ""} {
			if _, next := session.call("t", object{"script": "die", "session": handle}, "may have run"); next != "" {
				t.Errorf("got the handle %s", next)
			}
		}
		if len(r.Executions()) != 3 {
			t.Errorf("there are %d executions", len(r.Executions()))
		}
	})
	for name, replacement := range map[string]v1alpha1.Tool{"its Tool was replaced": notebook(), "its Tool has sessions no more": interpreter()} {
		t.Run(name, func(t *testing.T) {
			r := startReplicas(t, &fakesessions.Manager{}, Options{}, notebook())
			session := r.connect()
			handle := session.open()
			if err := r.Store.Delete(fakeapi.Key{Kind: "Tool", Namespace: fakesessions.Namespace, Name: "t"}, "", ""); err != nil {
				t.Fatal(err)
			}
			r.addTools(fakesessions.Namespace, replacement)
			session.call("t", in(handle), lost+"(the tool was changed)")
			if !r.Sessions()[0].Spec.Close {
				t.Error("the session was not closed")
			}
		})
	}
}

func TestACallThatCanHaveNoSessionGetsNoHandle(t *testing.T) {
	for reason, want := range map[v1alpha1.Reason]string{
		v1alpha1.ReasonPolicyDenied:  "State is not kept: sessions are not allowed here",
		v1alpha1.ReasonQueueTimedOut: "State is not kept: there is no room",
		v1alpha1.ReasonStartTimedOut: `"reason":"StartTimedOut"`,
	} {
		r := startReplicas(t, &fakesessions.Manager{Refuse: func(*v1alpha1.ToolSession) v1alpha1.Reason { return reason }}, Options{}, notebook())
		if _, handle := r.connect().call("t", anyScript, want); handle != "" {
			t.Errorf("%s: got the handle %s", reason, handle)
		}
	}

	r := startReplicas(t, &fakesessions.Manager{}, Options{FreshPods: true}, notebook())
	session := r.connect()
	list, err := session.ListTools(t.Context(), nil)
	if all, _ := session.call("t", anyScript); err != nil || strings.Contains(encode(list)+all, "session") || len(r.Sessions()) > 0 {
		t.Errorf("with fresh Pods, got %s (%v) and %q", encode(list), err, all)
	}
}

func TestAModelEndsItsSession(t *testing.T) {
	r := startReplicas(t, &fakesessions.Manager{}, Options{}, notebook())
	session := r.connect()
	_, afterLast := session.call("t", object{"script": "last", "session": session.open(), "end_session": true}, "last", "The session is closed")
	_, afterEnd := session.call("t", object{"session": session.open(), "end_session": true}, "The session is closed")
	_, afterOnly := session.call("t", object{"script": "only", "end_session": true}, "only")
	session.call("t", object{"end_session": true}, "nothing to run")
	if handles := afterLast + afterEnd + afterOnly; handles != "" || len(r.Sessions()) != 2 || len(r.Open()) != 0 || len(r.Executions()) != 4 {
		t.Errorf("got the handles %q, the sessions %s and %d executions", handles, encode(r.Sessions()), len(r.Executions()))
	}
}

func TestAKernelThatAnUnansweredCellCostIsToldOnce(t *testing.T) {
	for _, restarted := range []bool{true, false} {
		r := startReplicas(t, &fakesessions.Manager{Run: runningOn("loop")}, Options{}, notebook())
		session := r.connect()
		handle := session.open()
		ctx, disconnect := context.WithCancel(t.Context())
		go r.send(ctx, callMessage(1, object{"script": "loop", "session": handle}))
		cell := r.awaitExecution(1)
		// A parallel call neither waits for the cell, nor takes its mark away.
		session.call("t", in(handle))
		disconnect()
		r.awaitCancel(1)
		status := fakesessions.Finished(v1alpha1.ReasonCancelled, metav1.ConditionTrue)
		status.KernelRestarted = restarted
		r.Finish(cell.Name, status)

		for _, want := range []bool{restarted, false} {
			if all, next := session.call("t", in(handle)); strings.Contains(all, "the kernel was restarted") != want || next != handle {
				t.Errorf("with kernelRestarted: %t, got %q", restarted, all)
			}
		}
	}
}

func TestStdioTakesNoHandle(t *testing.T) {
	f := start(t, printed(""), interpreter())
	model{f.session, t}.call("t", in("t-a_0"), `\"session\" is unknown`)
}
