package conversation

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/fakesessions"
)

type status = v1alpha1.ToolExecutionStatus

func notebook() *v1alpha1.Tool {
	return &v1alpha1.Tool{
		ObjectMeta: metav1.ObjectMeta{Name: "notebook", UID: "first"},
		Spec:       v1alpha1.ToolSpec{Type: v1alpha1.ToolTypeInterpreter, Kernel: &v1alpha1.Kernel{}, Sessions: &v1alpha1.Sessions{}},
	}
}

// chat is a Conversation with one Tool.
type chat struct {
	*Conversation
	t    *testing.T
	tool *v1alpha1.Tool
}

func begin(t *testing.T, m *fakesessions.Manager, options Options) chat {
	t.Helper()
	c, err := client.New(&rest.Config{Host: m.Serve(t).URL}, fakesessions.Namespace)
	if err != nil {
		t.Fatal(err)
	}
	conversation := New(c, options)
	t.Cleanup(func() { _ = conversation.Close() })
	return chat{conversation, t, notebook()}
}

// say makes a call, whose notice must hold each part, or be empty if none is given.
func (c chat) say(script string, parts ...string) *client.Result {
	c.t.Helper()
	outcome, err := c.Run(c.t.Context(), c.tool, client.Call{Tool: c.tool.Name, Script: script})
	if err != nil {
		c.t.Errorf("%s: %v", script, err)
		return &client.Result{}
	}
	if len(parts) == 0 && outcome.Notice != "" {
		c.t.Errorf("%s: got the notice %q", script, outcome.Notice)
	}
	for _, part := range parts {
		if !strings.Contains(outcome.Notice, part) {
			c.t.Errorf("%s: got the notice %q, want %q in it", script, outcome.Notice, part)
		}
	}
	return outcome.Result
}

func expectCounts(t *testing.T, m *fakesessions.Manager, sessions, executions int) {
	t.Helper()
	if len(m.Sessions()) != sessions || len(m.Executions()) != executions {
		t.Errorf("there are %d sessions and %d executions, want %d and %d", len(m.Sessions()), len(m.Executions()), sessions, executions)
	}
}

func TestParallelCallsShareOneSessionUntilClose(t *testing.T) {
	m := &fakesessions.Manager{}
	c := begin(t, m, Options{})
	c.Describe(c.tool)
	expectCounts(t, m, 0, 0)
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() {
			if c.say("a").Spec.SessionRef == nil {
				t.Error("a call got a fresh Pod")
			}
		})
	}
	calls.Wait()
	expectCounts(t, m, 1, 8)
	if err := c.Close(); err != nil || !m.Sessions()[0].Spec.Close {
		t.Errorf("got %v and %+v", err, m.Sessions()[0].Spec)
	}
	if _, err := c.Run(t.Context(), &v1alpha1.Tool{Spec: c.tool.Spec}, client.Call{}); !errors.Is(err, errClosed) {
		t.Errorf("a call after Close got %v", err)
	}
}

func TestLostStateIsToldOnce(t *testing.T) {
	t.Run("a call that finds the session ended runs in a new one", func(t *testing.T) {
		m := &fakesessions.Manager{}
		c := begin(t, m, Options{})
		m.End(c.say("a").Spec.SessionRef.Name, v1alpha1.ReasonEvicted)
		if result := c.say("b", "State was lost", "Evicted", "new, empty session"); result.Status.Stdout != "b" {
			t.Errorf("got %+v", result.Status)
		}
		c.say("c")
		expectCounts(t, m, 2, 4)
	})
	for _, started := range []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionUnknown} {
		t.Run("a call that ended with it is not sent again, with Started="+string(started), func(t *testing.T) {
			m := &fakesessions.Manager{Run: func(e *v1alpha1.ToolExecution) status {
				if *e.Spec.Call.Script == "fatal" {
					return fakesessions.EndedWithSession(v1alpha1.ReasonOutOfMemory, started)
				}
				return fakesessions.Echo(e)
			}}
			c := begin(t, m, Options{})
			if !c.say("fatal").Status.SessionEnded {
				t.Error("the result does not say that the session ended")
			}
			c.say("b", "OutOfMemory", "new, empty session")
			expectCounts(t, m, 2, 2)
		})
	}
	t.Run("sessions that all end are not tried for ever", func(t *testing.T) {
		m := &fakesessions.Manager{Run: func(*v1alpha1.ToolExecution) status {
			return fakesessions.EndedWithSession(v1alpha1.ReasonSessionEnded, metav1.ConditionFalse)
		}}
		if result := begin(t, m, Options{}).say("a"); !result.Status.SessionEnded {
			t.Errorf("got %+v", result.Status)
		}
		expectCounts(t, m, 2, 2)
	})
	t.Run("a Tool that loses its sessions loses its state", func(t *testing.T) {
		m := &fakesessions.Manager{}
		c := begin(t, m, Options{})
		c.say("a")
		c.Retain([]v1alpha1.Tool{*c.tool})
		c.say("b")
		c.tool = notebook()
		c.tool.Spec.Sessions = nil
		c.Retain([]v1alpha1.Tool{*c.tool})
		m.Await(t, "the session's end", func() bool { return len(m.Open()) == 0 })
		c.say("c", "State was lost", "the tool was changed")
		c.say("d")
	})
}

func TestAKernelThatACancelledCellCostIsTold(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	m := &fakesessions.Manager{Run: func(e *v1alpha1.ToolExecution) status {
		if *e.Spec.Call.Script != "stuck" {
			return fakesessions.Echo(e)
		}
		cancel()
		return status{Phase: v1alpha1.PhaseRunning}
	}}
	c := begin(t, m, Options{})
	if _, err := c.Run(ctx, c.tool, client.Call{Script: "stuck"}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	stuck := m.Executions()[0].DeepCopy()
	stuck.Status = fakesessions.Finished(v1alpha1.ReasonCancelled, metav1.ConditionTrue)
	stuck.Status.KernelRestarted = true
	if _, err := m.Store.UpdateStatus(stuck); err != nil {
		t.Fatal(err)
	}
	c.say("a", "kernel was restarted")
	c.say("b")
}

func TestACallerWithoutSessionsGetsFreshPods(t *testing.T) {
	refusing := func(reason v1alpha1.Reason) *fakesessions.Manager {
		return &fakesessions.Manager{Refuse: func(*v1alpha1.ToolSession) v1alpha1.Reason { return reason }}
	}
	noRole := &fakesessions.Manager{Intercept: func(x *fakeapi.Exchange) bool {
		if x.Key.Kind == "ToolSession" {
			x.Refuse(apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no role")))
		}
		return x.Key.Kind == "ToolSession"
	}}
	for _, c := range []struct {
		name, told string
		manager    *fakesessions.Manager
		changes    int32
	}{
		{"its role has none", "not allowed", noRole, 1},
		{"a policy allows none", "not allowed", refusing(v1alpha1.ReasonPolicyDenied), 1},
		{"they are all taken", "no room", refusing(v1alpha1.ReasonQueueTimedOut), 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			var changes atomic.Int32
			chat := begin(t, c.manager, Options{Changed: func() { changes.Add(1) }})
			for range 2 {
				if result := chat.say("a", "State is not kept", c.told); !result.Succeeded() || result.Spec.SessionRef != nil {
					t.Errorf("got %+v", result)
				}
			}
			if described := chat.Describe(chat.tool); changes.Load() != c.changes || strings.Contains(described, "new sandbox") != (c.changes == 1) {
				t.Errorf("after %d changes the description is %q", changes.Load(), described)
			}
		})
	}
	t.Run("it asked for them", func(t *testing.T) {
		m := &fakesessions.Manager{}
		begin(t, m, Options{FreshPods: true}).say("a")
		expectCounts(t, m, 0, 1)
	})
	t.Run("but not if no Pod of the Tool would start", func(t *testing.T) {
		m := refusing(v1alpha1.ReasonImageUnavailable)
		if result := begin(t, m, Options{}).say("a"); result.Status.Reason != v1alpha1.ReasonImageUnavailable {
			t.Errorf("got %+v", result.Status)
		}
		expectCounts(t, m, 1, 0)
	})
}

func TestTheLeaseIsRenewedWithinTheToolsMaximum(t *testing.T) {
	m := &fakesessions.Manager{}
	c := begin(t, m, Options{Lease: 990 * time.Millisecond})
	c.tool.Spec.Sessions.MaxLifetimeSeconds = new(int32(2))
	name := c.say("a").Spec.SessionRef.Name
	m.Await(t, "a renewal", func() bool { return *m.Session(name).Spec.LifetimeSeconds == 2 })
	m.End(name, v1alpha1.ReasonExpired)
	m.Await(t, "the renewals to notice the end", func() bool { return m.Session(name).Spec.Close })
	c.say("b", "Expired")
	expectCounts(t, m, 2, 2)
}

func TestCloseEndsASessionThatStillWaits(t *testing.T) {
	m := &fakesessions.Manager{MaxSessions: 1}
	c := begin(t, m, Options{})
	c.say("a")
	other := notebook()
	other.Name = "other"
	ended := make(chan error)
	go func() {
		_, err := c.Run(t.Context(), other, client.Call{Script: "b"})
		ended <- err
	}()
	m.Await(t, "a second session", func() bool { return len(m.Sessions()) == 2 })
	err := c.Close()
	<-ended
	if err != nil || len(m.Open()) != 0 {
		t.Errorf("got %v, and %d sessions are open", err, len(m.Open()))
	}
}

func TestASessionThatNeverOpenedIsNoLoss(t *testing.T) {
	m := &fakesessions.Manager{MaxSessions: 1}
	c := begin(t, m, Options{})
	other := notebook()
	other.Name, other.UID = "other", "other"
	chat{c.Conversation, t, other}.say("a")
	ended := make(chan error)
	go func() {
		_, err := c.Run(t.Context(), c.tool, client.Call{Script: "b"})
		ended <- err
	}()
	m.Await(t, "a second session", func() bool { return len(m.Sessions()) == 2 })
	c.Retain([]v1alpha1.Tool{*other})
	if err := <-ended; err == nil || !strings.Contains(err.Error(), "the call did not run") {
		t.Errorf("got %v", err)
	}
	m.End(m.Sessions()[0].Name, v1alpha1.ReasonClosed)
	c.say("c")
}

func TestDescriptions(t *testing.T) {
	shell, plain, function := notebook(), notebook(), &v1alpha1.Tool{}
	shell.Spec.Kernel, plain.Spec.Sessions = nil, nil
	c := New(nil, Options{})
	for want, got := range map[string]string{
		"variables, imports, files and background processes stay": c.Describe(notebook()),
		"its variables and its current directory do not":          c.Describe(shell),
		"no variable, file or process stays":                      c.Describe(plain),
		"Each call runs in a new sandbox":                         New(nil, Options{FreshPods: true}).Describe(notebook()),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
	if got := c.Describe(function); got != "" {
		t.Errorf("a Function is described as %q", got)
	}
}
