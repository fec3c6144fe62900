package telemetry

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/trace/noop"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

var epoch = time.Unix(1_700_000_000, 0)

func at(milliseconds int) time.Time { return epoch.Add(time.Duration(milliseconds) * time.Millisecond) }

var seen = Times{Created: at(250), Admitted: at(1500), Committed: at(3250), Finished: at(7000)}

// completed is stored as created at 0 s, admitted at 1 s and started at 3 s.
func completed() *v1alpha1.ToolExecution {
	return &v1alpha1.ToolExecution{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "sum", UID: "u1", CreationTimestamp: metav1.NewTime(epoch)},
		Status: v1alpha1.ToolExecutionStatus{
			Phase: v1alpha1.PhaseSucceeded, Reason: v1alpha1.ReasonCompleted, ExitCode: new(int32(0)),
			AdmissionTime: new(metav1.NewTime(at(1000))), StartTime: new(metav1.NewTime(at(3000))),
			Receipt: &v1alpha1.Receipt{PodName: "sum-pod", Start: v1alpha1.StartWarm},
		},
	}
}

func TestStages(t *testing.T) {
	neverStarted, neverAdmitted := completed(), completed()
	neverStarted.Status.StartTime = nil
	neverAdmitted.Status.StartTime, neverAdmitted.Status.AdmissionTime = nil, nil
	for _, c := range []struct {
		name      string
		execution *v1alpha1.ToolExecution
		times     Times
		want      string
	}{
		{"the leader's own times are used", completed(), seen, "queue 250-1500, start 1500-3250, run 3250-7000"},
		{"stored times stand in for another leader's", completed(), Times{Finished: at(7000)}, "queue 0-1000, start 1000-3000, run 3000-7000"},
		{"a rounded time does not precede a fine one", completed(), Times{Created: at(1200), Finished: at(7000)}, "queue 1200-1200, start 1200-3000, run 3000-7000"},
		{"a slow clock does not end a stage before it began", completed(), Times{Finished: at(2000)}, "queue 0-1000, start 1000-3000, run 3000-3000"},
		{"a tool that never ran has no run", neverStarted, seen, "queue 250-1500, start 1500-7000"},
		{"a failed try to leave the queue is no start", neverAdmitted, seen, "queue 250-7000"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got []string
			for _, s := range c.times.stages(c.execution) {
				got = append(got, fmt.Sprintf("%s %d-%d", s.name, s.began.Sub(epoch).Milliseconds(), s.ended.Sub(epoch).Milliseconds()))
			}
			if diff := cmp.Diff(c.want, strings.Join(got, ", ")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestMetrics(t *testing.T) {
	for _, c := range []struct {
		name string
		act  func(*Telemetry)
		want []string
	}{
		{"series that alerts rest on start at 0", func(*Telemetry) {}, []string{
			`executions_total{reason="NetworkNotIsolated"} 0`, `executions_total{reason="QueueTimedOut"} 0`, `executions_total{reason="Lost"} 0`,
		}},
		{"an execution is counted and its stages are timed", func(m *Telemetry) { m.Finished(completed(), seen) }, []string{
			`executions_total{reason="Completed"} 1`, `stage_seconds_sum{stage="queue",start="Warm"} 1.25`,
			`stage_seconds_sum{stage="start",start="Warm"} 1.75`, `stage_seconds_sum{stage="run",start="Warm"} 3.75`,
		}},
		{"an execution without a Pod has no kind of start", func(m *Telemetry) {
			m.Finished(&v1alpha1.ToolExecution{Status: v1alpha1.ToolExecutionStatus{Reason: v1alpha1.ReasonQueueTimedOut}}, seen)
		}, []string{`executions_total{reason="QueueTimedOut"} 1`, `stage_seconds_sum{stage="queue",start="None"} 6.75`}},
		{"egress adds up over hosts, and a negative tally counts nothing", func(m *Telemetry) {
			e := completed()
			e.Status.Egress = []v1alpha1.Egress{
				{Decision: v1alpha1.DecisionAllowed, Requests: 2}, {Decision: v1alpha1.DecisionAllowed, Requests: 3},
				{Decision: v1alpha1.DecisionDenied, Requests: 1}, {Decision: v1alpha1.DecisionFailed, Requests: -4},
			}
			m.Finished(e, seen)
		}, []string{`egress_requests_total{decision="Allowed"} 5`, `egress_requests_total{decision="Denied"} 1`, `egress_requests_total{decision="Failed"} 0`}},
		{"a warm start is a hit and a cold one a miss", func(m *Telemetry) {
			m.Claimed(v1alpha1.StartWarm)
			m.Claimed(v1alpha1.StartWarm)
			m.Claimed(v1alpha1.StartCold)
		}, []string{`pool_claims_total{result="hit"} 2`, `pool_claims_total{result="miss"} 1`}},
		{"a restored policy is counted", (*Telemetry).PolicyRestored, []string{`network_policies_restored_total 1`}},
		{"the queue is read at the scrape", func(m *Telemetry) {
			waiting := 0
			m.WatchQueue("waiting", func() int { return waiting })
			m.WatchQueue("running", func() int { return 2 })
			waiting = 7
		}, []string{`queue_depth{stage="waiting"} 7`, `queue_depth{stage="running"} 2`}},
	} {
		t.Run(c.name, func(t *testing.T) {
			registry, page := prometheus.NewPedanticRegistry(), httptest.NewRecorder()
			c.act(New(registry, noop.NewTracerProvider()))
			promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
			for _, line := range c.want {
				if !strings.Contains(page.Body.String(), "\ntoolcell_"+line+"\n") {
					t.Errorf("want %s in:\n%s", line, page.Body)
				}
			}
		})
	}
}

func TestDisplaysAreCountedByWhatWasKept(t *testing.T) {
	registry, execution := prometheus.NewRegistry(), completed()
	execution.Status.Displays = []v1alpha1.Display{{Text: "42"}, {Truncated: true}, {MediaType: "image/png", Size: 9}}
	execution.Status.DisplaysOmitted = 3
	New(registry, noop.NewTracerProvider()).Finished(execution, seen)
	page := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
	for kept, count := range map[string]int{"whole": 1, "part": 2, "nothing": 3} {
		if line := fmt.Sprintf("toolcell_displays_total{kept=%q} %d\n", kept, count); !strings.Contains(page.Body.String(), line) {
			t.Errorf("want %s", line)
		}
	}
}
