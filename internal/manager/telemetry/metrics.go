// Package telemetry turns finished executions into Prometheus metrics and OpenTelemetry spans.
package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/trace"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// Telemetry is the manager's instruments. No label holds a name that a caller chooses.
type Telemetry struct {
	tracer                   trace.Tracer
	factory                  promauto.Factory
	executions               *prometheus.CounterVec
	stages                   *prometheus.HistogramVec
	claims                   *prometheus.CounterVec
	egress                   *prometheus.CounterVec
	displays                 *prometheus.CounterVec
	sessions                 *prometheus.CounterVec
	transfers, transferBytes *prometheus.CounterVec
	restored                 prometheus.Counter
	restarts                 prometheus.Counter
}

// New registers the metrics. registry may be nil.
func New(registry prometheus.Registerer, traces trace.TracerProvider) *Telemetry {
	factory := promauto.With(registry)
	counter := func(name, help, label string, values ...string) *prometheus.CounterVec {
		vec := factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
		// A series that appears at 1 shows no increase, so those that alerts rest on start at 0.
		for _, value := range values {
			vec.WithLabelValues(value)
		}
		return vec
	}
	transfers := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "toolcell_transfers_total", Help: "Deliveries of a call's stored files to its Pod, and collections of its large output.",
	}, []string{"direction", "outcome"})
	transfers.WithLabelValues("in", "failed")
	transfers.WithLabelValues("out", "failed")
	return &Telemetry{
		transfers:     transfers,
		transferBytes: counter("toolcell_transfer_bytes_total", "Bytes moved into Pods and out to the store, repeats included.", "direction", "in", "out"),
		tracer:        traces.Tracer("github.com/toolcell/toolcell"),
		factory:       factory,
		executions: counter("toolcell_executions_total", "Finished executions, by reason.", "reason",
			string(v1alpha1.ReasonCompleted), string(v1alpha1.ReasonLost), string(v1alpha1.ReasonNetworkNotIsolated),
			string(v1alpha1.ReasonProxyUnavailable), string(v1alpha1.ReasonPodRejected), string(v1alpha1.ReasonQueueTimedOut),
			string(v1alpha1.ReasonKernelFailed), string(v1alpha1.ReasonPrestartFailed), string(v1alpha1.ReasonCredentialUnavailable),
			string(v1alpha1.ReasonStoreUnavailable), string(v1alpha1.ReasonStoreFull), string(v1alpha1.ReasonFileGone)),
		displays: counter("toolcell_displays_total", "Displays of finished cells, by how much of each their status holds.", "kept", "whole", "part", "nothing"),
		claims:   counter("toolcell_pool_claims_total", "Calls and sessions of Tools that have a pool, by whether they got a warm Pod.", "result", "hit", "miss"),
		egress: counter("toolcell_egress_requests_total", "Egress requests of finished executions, by decision.", "decision",
			string(v1alpha1.DecisionAllowed), string(v1alpha1.DecisionDenied), string(v1alpha1.DecisionFailed)),
		sessions: counter("toolcell_sessions_total", "Ended sessions, by reason.", "reason",
			string(v1alpha1.ReasonClosed), string(v1alpha1.ReasonIdle), string(v1alpha1.ReasonExpired), string(v1alpha1.ReasonLost),
			string(v1alpha1.ReasonResetFailed), string(v1alpha1.ReasonOutOfMemory), string(v1alpha1.ReasonNetworkNotIsolated)),
		restarts: factory.NewCounter(prometheus.CounterOpts{
			Name: "toolcell_kernel_restarts_total", Help: "Calls that reported the loss of their session's variables.",
		}),
		restored: factory.NewCounter(prometheus.CounterOpts{
			Name: "toolcell_network_policies_restored_total", Help: "Toolcell's NetworkPolicies that were put back after a deletion or an edit.",
		}),
		stages: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "toolcell_stage_seconds",
			Help:    "Time that executions spent in the queue, in starting, and in running, by kind of start.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2, 5, 10, 30, 60, 300, 1800},
		}, []string{"stage", "start"}),
	}
}

// WatchQueue exports how many executions are in a stage of the queue.
func (t *Telemetry) WatchQueue(stage string, count func() int) {
	t.factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "toolcell_queue_depth", Help: "Unfinished executions, by stage. Only the leader counts them.", ConstLabels: prometheus.Labels{"stage": stage},
	}, func() float64 { return float64(count()) })
}

// WatchSessions exports how many sessions are in a stage of the queue.
func (t *Telemetry) WatchSessions(stage string, count func() int) {
	t.factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "toolcell_sessions", Help: "Sessions that have not ended, by stage. Only the leader counts them.", ConstLabels: prometheus.Labels{"stage": stage},
	}, func() float64 { return float64(count()) })
}

// SessionEnded counts a session's end.
func (t *Telemetry) SessionEnded(reason v1alpha1.Reason) {
	t.sessions.WithLabelValues(string(reason)).Inc()
}

// Transferred counts a call's delivery or collection.
func (t *Telemetry) Transferred(direction string, done bool) {
	t.transfers.WithLabelValues(direction, map[bool]string{true: "done", false: "failed"}[done]).Inc()
}

// MovedBytes counts the bytes of one.
func (t *Telemetry) MovedBytes(direction string, bytes int) {
	t.transferBytes.WithLabelValues(direction).Add(float64(bytes))
}

// WatchSilentNodes exports how many nodes new Pods avoid.
func (t *Telemetry) WatchSilentNodes(count func() int) {
	t.factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "toolcell_silent_nodes", Help: "Nodes whose kubelet has lately not answered, and that new Pods avoid.",
	}, func() float64 { return float64(count()) })
}

// WatchRunnerFallback exports whether the manager has given up on image volumes.
func (t *Telemetry) WatchRunnerFallback(fellBack func() bool) {
	t.factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "toolcell_runner_delivery_fallback", Help: "1 if an image volume has failed, so that the runner is copied.",
	}, func() float64 {
		if fellBack() {
			return 1
		}
		return 0
	})
}

// Claimed counts a call or a session of a Tool that has a pool.
func (t *Telemetry) Claimed(start v1alpha1.Start) {
	t.claims.WithLabelValues(map[v1alpha1.Start]string{v1alpha1.StartWarm: "hit", v1alpha1.StartCold: "miss"}[start]).Inc()
}

// PolicyRestored counts a NetworkPolicy that was put back.
func (t *Telemetry) PolicyRestored() { t.restored.Inc() }

// Times are when an execution reached each stage, more finely than its status says. Any but the last may be zero.
type Times struct{ Created, Admitted, Committed, Finished time.Time }

type stage struct {
	name         string
	began, ended time.Time
}

// stages falls back on the stored times for what another leader saw.
func (t Times) stages(execution *v1alpha1.ToolExecution) []stage {
	stages := []stage{{name: "queue", began: execution.CreationTimestamp.Time}}
	if !t.Created.IsZero() {
		stages[0].began = t.Created
	}
	// The times come from several clocks, which could put an end before its beginning.
	end := func(at time.Time) time.Time {
		last := &stages[len(stages)-1]
		if last.ended = at; at.Before(last.began) {
			last.ended = last.began
		}
		return last.ended
	}
	begin := func(name string, fine time.Time, stored *metav1.Time) {
		if stored == nil {
			return
		}
		if fine.IsZero() {
			fine = stored.Time
		}
		began := end(fine)
		stages = append(stages, stage{name: name, began: began})
	}
	begin("start", t.Admitted, execution.Status.AdmissionTime)
	begin("run", t.Committed, execution.Status.StartTime)
	end(t.Finished)
	return stages
}

// Finished records an execution's outcome.
func (t *Telemetry) Finished(execution *v1alpha1.ToolExecution, times Times) {
	status, start := &execution.Status, "None"
	if status.Receipt != nil {
		start = string(status.Receipt.Start)
	}
	t.executions.WithLabelValues(string(status.Reason)).Inc()
	if status.KernelRestarted {
		t.restarts.Inc()
	}
	for _, egress := range status.Egress {
		t.egress.WithLabelValues(string(egress.Decision)).Add(float64(max(egress.Requests, 0)))
	}
	for _, display := range status.Displays {
		if display.Kept() && !display.Truncated {
			t.displays.WithLabelValues("whole").Inc()
		} else {
			t.displays.WithLabelValues("part").Inc()
		}
	}
	t.displays.WithLabelValues("nothing").Add(float64(max(status.DisplaysOmitted, 0)))
	stages := times.stages(execution)
	for _, s := range stages {
		t.stages.WithLabelValues(s.name, start).Observe(s.ended.Sub(s.began).Seconds())
	}
	t.trace(execution, stages)
}
