package harness

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Sessions lets the Tool be called in sessions.
func (b *ToolBuilder) Sessions() *ToolBuilder {
	b.Spec.Sessions = &v1alpha1.Sessions{}
	return b
}

// Session is a ToolSession that a test has created. The object is as it was last read.
type Session struct {
	v1alpha1.ToolSession
	ns *Namespace
}

// CreateSession creates a session of a Tool, and does not wait for it.
func (ns *Namespace) CreateSession(t testing.TB, tool string, spec v1alpha1.ToolSessionSpec) *Session {
	t.Helper()
	spec.ToolRef.Name = tool
	s := &Session{v1alpha1.ToolSession{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, GenerateName: "session-"}, Spec: spec}, ns}
	if err := Client(t).Create(t.Context(), &s.ToolSession, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
		t.Fatalf("creating a session: %v", err)
	}
	return s
}

// OpenSession returns a session once it is ready.
func (ns *Namespace) OpenSession(t testing.TB, tool string, keep v1alpha1.Keep) *Session {
	t.Helper()
	return ns.CreateSession(t, tool, v1alpha1.ToolSessionSpec{Keep: keep}).WaitReady(t)
}

// WaitUntil reads the session until its status is as wanted. The test fails if it ends in another state.
func (s *Session) WaitUntil(t testing.TB, wanted func(*v1alpha1.ToolSessionStatus) bool) *Session {
	t.Helper()
	Eventually(t, func() error {
		t.Helper()
		var latest v1alpha1.ToolSession
		if err := Client(t).Get(t.Context(), client.ObjectKeyFromObject(s), &latest); err != nil {
			return err
		}
		if s.ToolSession = latest; wanted(&s.Status) {
			return nil
		}
		state := fmt.Errorf("session %s is %s/%s: %s", s.Name, s.Status.Phase, s.Status.Reason, s.Status.Message)
		if s.Status.Finished() {
			t.Fatal(state)
		}
		return state
	})
	return s
}

// WaitReady returns once the session takes calls.
func (s *Session) WaitReady(t testing.TB) *Session {
	t.Helper()
	return s.WaitUntil(t, func(status *v1alpha1.ToolSessionStatus) bool { return status.Phase == v1alpha1.SessionReady })
}

// WaitEnded returns once the session has ended for the reason, with these words in its message.
func (s *Session) WaitEnded(t testing.TB, reason v1alpha1.Reason, says string) *Session {
	t.Helper()
	return s.WaitUntil(t, func(status *v1alpha1.ToolSessionStatus) bool {
		return status.Finished() && status.Reason == reason && strings.Contains(status.Message, says)
	})
}

// Patch merges a JSON text into the session's spec.
func (s *Session) Patch(t testing.TB, spec string) {
	t.Helper()
	if err := Client(t).Patch(t.Context(), s.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`))); err != nil {
		t.Fatalf("patching session %s: %v", s.Name, err)
	}
}

// Close returns once the session has ended.
func (s *Session) Close(t testing.TB) {
	t.Helper()
	s.Patch(t, `{"close": true}`)
	s.WaitEnded(t, v1alpha1.ReasonClosed, "")
}

// Script is a call in the session, which is yet to be created.
func (s *Session) Script(script string) *Builder { return s.call().Script(script) }

// Command is Script for a program and its arguments.
func (s *Session) Command(command ...string) *Builder {
	b := s.call()
	b.Spec.Call.Command = command
	return b
}

// Shell is Command for a line of shell.
func (s *Session) Shell(line string) *Builder { return s.Command("sh", "-c", line) }

func (s *Session) call() *Builder {
	b := Call(s.Spec.ToolRef.Name)
	b.Spec.SessionRef = &v1alpha1.SessionReference{Name: s.Name, UID: s.UID}
	return b
}

// In sets the working directory of a call in a session.
func (b *Builder) In(dir string) *Builder {
	b.Spec.Call.WorkingDir = dir
	return b
}

// Expect runs a call, and begins a chain of checks.
func (ns *Namespace) Expect(t testing.TB, b *Builder) Expectation {
	t.Helper()
	return Expect(t, ns.Run(t, b))
}

// Lost checks what a call says of its session's state.
func (e Expectation) Lost(variables, session bool) Expectation {
	e.t.Helper()
	return e.That(e.status.KernelRestarted == variables && e.status.SessionEnded == session, "kernelRestarted %t and sessionEnded %t", variables, session)
}

// inSession makes an inline call of Python or Shell in a new session of a Tool that has its sandbox. One that keeps nothing
// has a kernel, so that the call is a fork. In the other it comes from a launcher.
func (ns *Namespace) inSession(t testing.TB, b *Builder, keep v1alpha1.Keep) (wait func() *v1alpha1.ToolExecution) {
	t.Helper()
	tool := interpreter(b)
	if keep == v1alpha1.KeepNothing {
		b = asCell(b)
		tool = interpreter(b).Kernel()
	}
	call := ns.callThrough(t, tool.Sessions(), b)
	s := ns.CreateSession(t, call.Spec.ToolRef.Name, v1alpha1.ToolSessionSpec{Keep: keep})
	call.Spec.SessionRef = s.call().Spec.SessionRef
	name := ns.Create(t, call)
	return func() *v1alpha1.ToolExecution {
		t.Helper()
		execution := ns.Wait(t, name)
		Expect(t, execution).Start(v1alpha1.StartSession)
		s.Patch(t, `{"close": true}`)
		return execution
	}
}
