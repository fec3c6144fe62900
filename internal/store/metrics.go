package store

import (
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

// No metric has a namespace or an execution as a label, since they are unbounded.
type metrics struct {
	requests       *prometheus.CounterVec
	received, sent prometheus.Counter
}

func newMetrics(registry prometheus.Registerer, l *ledger) metrics {
	factory := promauto.With(registry)
	gauge := func(name, help string, value func() int64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	gauge("toolcell_store_bytes", "Bytes that are stored, or reserved for uploads in flight.", func() int64 { return l.totals().occupied })
	gauge("toolcell_store_objects", "Stored objects.", func() int64 { return l.totals().whole })
	gauge("toolcell_store_capacity_bytes", "The most bytes that may be stored, or 0 for no bound.", func() int64 { return l.limits.Capacity })
	moved := factory.NewCounterVec(prometheus.CounterOpts{Name: "toolcell_store_moved_bytes_total", Help: "Bytes of objects that were received and sent."}, []string{"direction"})
	m := metrics{
		requests: factory.NewCounterVec(prometheus.CounterOpts{Name: "toolcell_store_requests_total", Help: "Requests, by method and status code."}, []string{"method", "code"}),
		received: moved.WithLabelValues("received"), sent: moved.WithLabelValues("sent"),
	}
	// An alert sees the first refusal only if its series was there before.
	for _, method := range []string{http.MethodGet, http.MethodPut} {
		m.requestsOf(method, permit.Full)
		m.requestsOf(method, http.StatusServiceUnavailable)
	}
	return m
}

func (m metrics) requestsOf(method string, code int) prometheus.Counter {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPut, http.MethodDelete:
	default:
		method = "other"
	}
	return m.requests.WithLabelValues(method, strconv.Itoa(code))
}
