package client_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
	"github.com/toolcell/toolcell/test/fakeapi"
	"github.com/toolcell/toolcell/test/fakeapi/fakesessions"
)

type status = v1alpha1.ToolExecutionStatus

// numbered returns calls whose scripts are their indexes.
func numbered(n int) (calls []client.Call) {
	for i := range n {
		calls = append(calls, client.Call{Tool: "python", Script: strconv.Itoa(i)})
	}
	return calls
}

// runBatch returns each call's stdout, or else its reason, or - for none. It checks that no session is left open.
func runBatch(ctx context.Context, t *testing.T, m *fakesessions.Manager, calls []client.Call, options client.BatchOptions) (string, error) {
	t.Helper()
	results, err := clientOf(t, m).RunBatch(ctx, calls, options)
	for _, session := range m.Sessions() {
		if (!session.Spec.Close && !session.Status.Finished()) || session.Spec.Keep != v1alpha1.KeepNothing {
			t.Errorf("the batch left %s", asJSON(session))
		}
	}
	var outcomes []string
	for _, result := range results {
		switch {
		case result == nil:
			outcomes = append(outcomes, "-")
		case result.Succeeded():
			outcomes = append(outcomes, result.Status.Stdout)
		default:
			outcomes = append(outcomes, string(result.Status.Reason))
		}
	}
	return strings.Join(outcomes, " "), err
}

// when answers the call with a script so many times with a status, and echoes otherwise.
func when(script string, times int32, answer status) func(*v1alpha1.ToolExecution) status {
	var answered atomic.Int32
	return func(e *v1alpha1.ToolExecution) status {
		if *e.Spec.Call.Script == script && answered.Add(1) <= times {
			return answer
		}
		return fakesessions.Echo(e)
	}
}

func TestABatchWorksInAllItsSessionsAndKeepsTheOrder(t *testing.T) {
	// No call is answered before one has arrived in each session.
	var arrived sync.WaitGroup
	arrived.Add(3)
	var count atomic.Int32
	m := &fakesessions.Manager{Run: func(e *v1alpha1.ToolExecution) status {
		if count.Add(1) <= 3 {
			arrived.Done()
		}
		arrived.Wait()
		return fakesessions.Echo(e)
	}}
	var finished []int
	got, err := runBatch(t.Context(), t, m, numbered(9), client.BatchOptions{Sessions: 3, Finished: func(i int, _ *client.Result) { finished = append(finished, i) }})
	slices.Sort(finished)
	if got != "0 1 2 3 4 5 6 7 8" || err != nil || len(m.Sessions()) != 3 || asJSON(finished) != "[0,1,2,3,4,5,6,7,8]" {
		t.Errorf("got %q and %v from %d sessions, and was told of %v", got, err, len(m.Sessions()), finished)
	}
}

func TestABatchOutlastsItsSessions(t *testing.T) {
	neverRan := fakesessions.EndedWithSession(v1alpha1.ReasonSessionEnded, metav1.ConditionFalse)
	for _, c := range []struct {
		name   string
		times  int32
		answer status
		want   string
		sent   int
	}{
		{"a call that never ran is sent again", 1, neverRan, "0 1 2 3", 5},
		{"but not for ever", 99, neverRan, "0 SessionEnded 2 3", 6},
		{"one that ran is not", 1, fakesessions.EndedWithSession(v1alpha1.ReasonOutOfMemory, metav1.ConditionTrue), "0 OutOfMemory 2 3", 4},
		{"nor is one that may have", 1, fakesessions.EndedWithSession(v1alpha1.ReasonLost, metav1.ConditionUnknown), "0 Lost 2 3", 4},
		{"nor is one that was refused for its own sake", 1, fakesessions.Finished(v1alpha1.ReasonInvalidInput, metav1.ConditionFalse), "0 InvalidInput 2 3", 4},
	} {
		for _, workers := range []int{1, 4} {
			t.Run(c.name+", with room for one session of "+strconv.Itoa(workers), func(t *testing.T) {
				m := &fakesessions.Manager{MaxSessions: 1, Run: when("1", c.times, c.answer)}
				got, err := runBatch(t.Context(), t, m, numbered(4), client.BatchOptions{Sessions: workers})
				if got != c.want || err != nil || len(m.Executions()) != c.sent {
					t.Errorf("got %q and %v from %d executions, want %q from %d", got, err, len(m.Executions()), c.want, c.sent)
				}
			})
		}
	}
}

func TestABatchSendsItsLastCallAgain(t *testing.T) {
	m := &fakesessions.Manager{Run: when("1", 2, fakesessions.EndedWithSession(v1alpha1.ReasonSessionEnded, metav1.ConditionFalse))}
	if got, err := runBatch(t.Context(), t, m, numbered(2), client.BatchOptions{}); got != "0 1" || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestABatchWhoseSessionsCannotStart(t *testing.T) {
	onlyTheFirst := func(m *fakesessions.Manager) *fakesessions.Manager {
		m.Refuse = func(s *v1alpha1.ToolSession) v1alpha1.Reason {
			if s.UID == m.Sessions()[0].UID {
				return ""
			}
			return v1alpha1.ReasonQuotaExceeded
		}
		return m
	}
	t.Run("one that did start does all the work", func(t *testing.T) {
		if got, err := runBatch(t.Context(), t, onlyTheFirst(&fakesessions.Manager{}), numbered(4), client.BatchOptions{}); got != "0 1 2 3" || err != nil {
			t.Errorf("got %q and %v", got, err)
		}
	})
	t.Run("when that ends too, the results so far come with the reason", func(t *testing.T) {
		m := onlyTheFirst(&fakesessions.Manager{Run: when("1", 1, fakesessions.EndedWithSession(v1alpha1.ReasonEvicted, metav1.ConditionTrue))})
		got, err := runBatch(t.Context(), t, m, numbered(4), client.BatchOptions{})
		if expectEnded(t, err, v1alpha1.ReasonQuotaExceeded); got != "0 Evicted - -" || !strings.HasPrefix(err.Error(), "2 of 4 calls have no result") {
			t.Errorf("got %q and %v", got, err)
		}
	})
}

func TestABatchAndTheAPIServersRefusals(t *testing.T) {
	for want, refusal := range map[string]error{
		"0 - 2": apierrors.NewInvalid(schema.GroupKind{}, "x", nil),
		"0 - -": apierrors.NewForbidden(executionResource, "x", errors.New("exceeded quota")),
	} {
		m := &fakesessions.Manager{Intercept: func(x *fakeapi.Exchange) bool {
			e, ok := x.Object.(*v1alpha1.ToolExecution)
			if ok = ok && *e.Spec.Call.Script == "1"; ok {
				x.Refuse(refusal)
			}
			return ok
		}}
		got, err := runBatch(t.Context(), t, m, numbered(3), client.BatchOptions{Sessions: 1})
		if got != want || apierrors.ReasonForError(err) != apierrors.ReasonForError(refusal) || !strings.Contains(err.Error(), "call 1: ") {
			t.Errorf("got %q and %v, want %q and %v", got, err, want, refusal)
		}
	}
}

func TestACancelledBatchKeepsItsResults(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	m := &fakesessions.Manager{MaxSessions: 1, Run: func(e *v1alpha1.ToolExecution) status {
		if *e.Spec.Call.Script == "0" {
			return fakesessions.Echo(e)
		}
		cancel()
		return status{Phase: v1alpha1.PhaseRunning, Reason: v1alpha1.ReasonRunning}
	}}
	if got, err := runBatch(ctx, t, m, numbered(3), client.BatchOptions{}); got != "0 Running -" || !errors.Is(err, context.Canceled) || !m.Executions()[1].Spec.Cancel {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestABadBatchSendsNothing(t *testing.T) {
	for says, c := range map[string]struct {
		last    client.Call
		options client.BatchOptions
	}{
		"call 2: the call names Tool other": {last: client.Call{Tool: "other"}},
		"call 2: the call's stdin":          {last: client.Call{Stdin: "\xff"}},
		"cannot have a Name":                {last: client.Call{Name: "a"}},
		"they keep nothing":                 {options: client.BatchOptions{Session: client.SessionOptions{Keep: v1alpha1.KeepEverything}}},
		"negative":                          {options: client.BatchOptions{Sessions: -1}},
	} {
		m := &fakesessions.Manager{}
		_, err := runBatch(t.Context(), t, m, append(numbered(2), c.last), c.options)
		if !errors.Is(err, client.ErrInvalidCall) || !strings.Contains(err.Error(), says) || m.Store.Version() != 0 {
			t.Errorf("got %v after %d writes, want %q", err, m.Store.Version(), says)
		}
	}
}
