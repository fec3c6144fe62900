package harness

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// LedgerTool is the Tool of a Ledger.
func LedgerTool() *ToolBuilder {
	return PythonTool().Kernel().Sessions().Timeout(200).Limits(v1alpha1.Limits{Output: "1Mi"})
}

// A Ledger is a session whose every call appends its own name to a file and to a variable.
type Ledger struct {
	*Session
	calls []string
}

// OpenLedger returns one that is ready.
func (ns *Namespace) OpenLedger(t testing.TB, tool string) *Ledger {
	t.Helper()
	l := &Ledger{Session: ns.CreateSession(t, tool, v1alpha1.ToolSessionSpec{IdleSeconds: new(int32(1800))}).WaitReady(t)}
	ns.Expect(t, l.Script("import time; entries = []")).Completed()
	return l
}

// RotateLog returns once the session has written so much that its container log no longer holds its first calls.
func (l *Ledger) RotateLog(t testing.TB) {
	t.Helper()
	first := l.ns.Run(t, l.Script("pass"))
	l.AwaitInLog(t, first, true)
	for range 5 {
		l.ns.Expect(t, l.Script("import sys; print('x' * 1_000_000); print('y' * 1_000_000, file=sys.stderr)")).Completed()
	}
	l.AwaitInLog(t, first, false)
}

// AwaitInLog returns once the container log has frames of a call, or has none.
func (s *Session) AwaitInLog(t testing.TB, call *v1alpha1.ToolExecution, wanted bool) {
	t.Helper()
	Eventually(t, func() error {
		log, err := s.ns.TryKubectl("", "logs", s.Status.Receipt.PodName, "--limit-bytes=100000")
		if err == nil && strings.Contains(log, string(call.UID)) != wanted {
			return fmt.Errorf("the log of session %s has frames of %s: %t", s.Name, call.Name, !wanted)
		}
		return err
	})
}

// Append creates some calls at once, and returns when the first has begun.
func (l *Ledger) Append(t testing.TB, calls int) {
	t.Helper()
	for range calls {
		// The names run against the order of creation, so that an order by name would show.
		name := fmt.Sprint(l.Name, "-", 999-len(l.calls))
		call := l.Script(fmt.Sprintf("print(%q); time.sleep(0.4); entries.append(%[1]q); print(%[1]q, file=open('ledger', 'a'))", name))
		call.Name = name
		Eventually(t, func() error {
			_, err := l.ns.TryCreate(t, call)
			return client.IgnoreAlreadyExists(err)
		})
		l.calls = append(l.calls, name)
	}
	l.ns.WaitUntil(t, l.calls[len(l.calls)-calls], func(s *v1alpha1.ToolExecutionStatus) bool { return s.StartTime != nil })
}

// Check wants each call to have completed, and to appear once and in order, in the file and in the variable.
func (l *Ledger) Check(t testing.TB) {
	t.Helper()
	for _, name := range l.calls {
		Expect(t, l.ns.Wait(t, name)).Completed().Stdout(name+"\n").Lost(false, false)
	}
	all := strings.Join(l.calls, "\n") + "\n"
	l.ns.Expect(t, l.Script("print(*entries, sep='\\n'); print(open('ledger').read(), end='')")).Completed().Stdout(all + all)
}

// KeepLedgersAmong lets each fault meet two sessions at work. The container log of the second has been rotated.
func (ns *Namespace) KeepLedgersAmong(t testing.TB, tool *ToolBuilder, faults ...func()) {
	t.Helper()
	name := ns.CreateTool(t, tool)
	ledgers := []*Ledger{ns.OpenLedger(t, name), ns.OpenLedger(t, name)}
	ledgers[1].RotateLog(t)
	for _, inject := range faults {
		for _, l := range ledgers {
			l.Append(t, 6)
		}
		inject()
	}
	for _, l := range ledgers {
		l.Check(t)
		l.Close(t)
	}
}
