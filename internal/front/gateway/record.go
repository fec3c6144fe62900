package gateway

import (
	"cmp"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/toolcell/toolcell/internal/front/refusal"
)

// recorder writes the log and the metrics. They name a request by its route alone: a path, a query or a header could hold a key.
type recorder struct {
	log      *slog.Logger
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	inFlight prometheus.Gauge
}

func newRecorder(log *slog.Logger, registry prometheus.Registerer) *recorder {
	metrics := promauto.With(registry)
	rec := &recorder{
		log: log,
		requests: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "toolcell_gateway_requests_total", Help: "Requests that have been answered, by route and HTTP status.",
		}, []string{"operation", "code"}),
		seconds: metrics.NewHistogramVec(prometheus.HistogramOpts{
			Name: "toolcell_gateway_request_seconds", Help: "The time from a request to the end of its answer.",
			Buckets: prometheus.ExponentialBuckets(0.01, 3, 10),
		}, []string{"operation"}),
		inFlight: metrics.NewGauge(prometheus.GaugeOpts{Name: "toolcell_gateway_requests_in_flight", Help: "Requests that are being answered."}),
	}
	// These start at zero, so that a query of the share that failed has a value before anything has.
	for _, failure := range []int{http.StatusInternalServerError, http.StatusServiceUnavailable} {
		rec.requests.WithLabelValues("/", strconv.Itoa(failure))
	}
	return rec
}

func (rec *recorder) begin(w http.ResponseWriter, r *http.Request, operation string) *exchange {
	rec.inFlight.Inc()
	x := &exchange{ResponseWriter: w, connection: http.NewResponseController(w), operation: operation, began: time.Now()}
	x.request = r.WithContext(refusal.WithNote(r.Context(), &x.refused))
	return x
}

func (rec *recorder) end(x *exchange) {
	status, seconds, level := cmp.Or(x.status, http.StatusOK), time.Since(x.began).Seconds(), slog.LevelInfo
	var cause []any
	if x.refused != nil {
		if status = x.refused.Status; x.refused.Cause != nil {
			level, cause = slog.LevelError, []any{"error", x.refused.Cause}
		}
	}
	rec.inFlight.Dec()
	rec.requests.WithLabelValues(x.operation, strconv.Itoa(status)).Inc()
	rec.seconds.WithLabelValues(x.operation).Observe(seconds)
	rec.log.Log(x.request.Context(), level, "request",
		append([]any{"operation", x.operation, "code", status, "caller", x.caller, "source", x.request.RemoteAddr, "seconds", seconds}, cause...)...)
}
