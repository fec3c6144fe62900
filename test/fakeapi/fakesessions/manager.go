// Package fakesessions stands in for the manager behind a fake API server, as far as a caller of sessions can see it.
package fakesessions

import (
	"cmp"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/fakeapi"
)

// Namespace is where a Manager works.
const Namespace = metav1.NamespaceDefault

// Manager makes sessions Ready, ends those that are closed, and answers each call as it is created. Set its fields
// before Serve; each is optional.
type Manager struct {
	// MaxSessions is how many sessions may be Ready. The rest stay Pending. Zero means any number.
	MaxSessions int
	// Refuse gives the reason for which a new session ends at once, or "".
	Refuse func(*v1alpha1.ToolSession) v1alpha1.Reason
	// Run gives the status of a call that has reached a Pod. One with SessionEnded ends the session. Default: Echo.
	Run func(*v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus
	// NoStore has a call with uploads end as StoreUnavailable.
	NoStore bool
	// Intercept sees each request first, and says whether it has answered it.
	Intercept func(*fakeapi.Exchange) bool

	// Store and URL are set by Serve.
	Store *fakeapi.Store
	URL   string

	t testing.TB
	// mu orders the changes to sessions.
	mu sync.Mutex
}

// Serve starts the API server, and returns m.
func (m *Manager) Serve(t testing.TB) *Manager {
	m.t, m.Store = t, fakeapi.NewStore()
	m.URL = fakeapi.Serve(t, m.Store, func(x *fakeapi.Exchange) {
		if m.Intercept != nil && m.Intercept(x) {
			return
		}
		if x.Key.Kind == "ToolSession" && (x.Verb == fakeapi.VerbCreate || x.Verb == fakeapi.VerbPatch) {
			m.mu.Lock()
			defer m.mu.Unlock()
			defer m.settle()
		}
		switch created := x.Object.(type) {
		case *v1alpha1.ToolSession:
			created.Status = v1alpha1.ToolSessionStatus{Phase: v1alpha1.SessionPending, Reason: v1alpha1.ReasonQueued}
		case *v1alpha1.ToolExecution:
			created.Status = m.admit(created)
		}
		x.Answer()
	}).URL
	return m
}

// Echo succeeds, and prints the call's script.
func Echo(e *v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus {
	status := Finished(v1alpha1.ReasonCompleted, metav1.ConditionTrue)
	status.Phase, status.ExitCode = v1alpha1.PhaseSucceeded, new(int32(0))
	if script := e.Spec.Call.Script; script != nil {
		status.Stdout = *script
	}
	return status
}

// Finished is the status of a call that failed.
func Finished(reason v1alpha1.Reason, started metav1.ConditionStatus) v1alpha1.ToolExecutionStatus {
	return v1alpha1.ToolExecutionStatus{
		Phase: v1alpha1.PhaseFailed, Reason: reason, Conditions: []metav1.Condition{{Type: v1alpha1.ConditionStarted, Status: started}},
	}
}

// EndedWithSession is Finished for a call whose session is gone.
func EndedWithSession(reason v1alpha1.Reason, started metav1.ConditionStatus) v1alpha1.ToolExecutionStatus {
	status := Finished(reason, started)
	status.SessionEnded = true
	return status
}

func (m *Manager) answer(e *v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus {
	ref := e.Spec.SessionRef
	if ref != nil {
		switch session := m.Session(ref.Name); {
		case session == nil || session.UID != ref.UID:
			return EndedWithSession(v1alpha1.ReasonSessionNotFound, metav1.ConditionFalse)
		case session.Status.Finished():
			return EndedWithSession(v1alpha1.ReasonSessionEnded, metav1.ConditionFalse)
		case session.Status.Phase != v1alpha1.SessionReady:
			m.t.Errorf("a call was sent to session %s, which is not Ready", ref.Name)
		}
	}
	if m.Run == nil {
		return Echo(e)
	}
	status := m.Run(e)
	if status.SessionEnded {
		m.End(ref.Name, status.Reason)
	}
	return status
}

// End ends a session, and lets the next have its place.
func (m *Manager) End(name string, reason v1alpha1.Reason) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.write(m.Session(name), v1alpha1.SessionEnded, reason)
	m.settle()
}

func (m *Manager) settle() {
	for _, session := range m.Open() {
		if session.Spec.Close {
			m.write(session, v1alpha1.SessionEnded, v1alpha1.ReasonClosed)
		} else if m.Refuse != nil && session.Status.Phase == v1alpha1.SessionPending {
			if reason := m.Refuse(session); reason != "" {
				m.write(session, v1alpha1.SessionEnded, reason)
			}
		}
	}
	for i, session := range m.Open() {
		if session.Status.Phase == v1alpha1.SessionPending && (m.MaxSessions == 0 || i < m.MaxSessions) {
			m.write(session, v1alpha1.SessionReady, v1alpha1.ReasonReady)
		}
	}
}

func (m *Manager) write(session *v1alpha1.ToolSession, phase v1alpha1.SessionPhase, reason v1alpha1.Reason) {
	session = session.DeepCopy()
	session.Status.Phase, session.Status.Reason = phase, reason
	if phase == v1alpha1.SessionReady {
		lifetime := time.Duration(*cmp.Or(session.Spec.LifetimeSeconds, new(int32(3600)))) * time.Second
		session.Status.StartTime = new(metav1.Now())
		session.Status.ExpiryTime = new(metav1.NewTime(session.Status.StartTime.Add(lifetime)))
	}
	if _, err := m.Store.UpdateStatus(session); err != nil {
		m.t.Error(err)
	}
}

// Session returns nil if there is none of that name.
func (m *Manager) Session(name string) *v1alpha1.ToolSession {
	found, _ := m.Store.Get(fakeapi.Key{Kind: "ToolSession", Namespace: Namespace, Name: name})
	session, _ := found.(*v1alpha1.ToolSession)
	return session
}

// Sessions are in the order of their creation.
func (m *Manager) Sessions() []*v1alpha1.ToolSession {
	return list[*v1alpha1.ToolSession](m.Store, "ToolSession")
}

// Open are the sessions that have not ended.
func (m *Manager) Open() (open []*v1alpha1.ToolSession) {
	for _, session := range m.Sessions() {
		if !session.Status.Finished() {
			open = append(open, session)
		}
	}
	return open
}

// Executions are in the order of their creation.
func (m *Manager) Executions() []*v1alpha1.ToolExecution {
	return list[*v1alpha1.ToolExecution](m.Store, "ToolExecution")
}

func list[T fakeapi.Object](store *fakeapi.Store, kind string) (objects []T) {
	for _, object := range store.List(kind, Namespace) {
		objects = append(objects, object.(T))
	}
	return objects
}

// Await returns once holds is true. It looks again after each change in the store.
func (m *Manager) Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.After(20 * time.Second)
	for {
		_, changed := m.Store.Changes(0)
		if holds() {
			return
		}
		select {
		case <-changed:
		case <-deadline:
			t.Fatalf("waited in vain for %s", what)
		}
	}
}
