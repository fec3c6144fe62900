package proxy

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// No metric has a host or an execution as a label: tools choose the first, and the second is unbounded.
type metrics struct {
	decisions, routeRequests, bytes *prometheus.CounterVec
	open                            prometheus.Gauge
}

func newMetrics(registry prometheus.Registerer) metrics {
	factory := promauto.With(registry)
	return metrics{
		decisions:     factory.NewCounterVec(prometheus.CounterOpts{Name: "toolcell_proxy_decisions_total", Help: "Requests, by decision."}, []string{"decision"}),
		routeRequests: factory.NewCounterVec(prometheus.CounterOpts{Name: "toolcell_proxy_route_requests_total", Help: "Requests on a route, by decision."}, []string{"route", "decision"}),
		bytes:         factory.NewCounterVec(prometheus.CounterOpts{Name: "toolcell_proxy_bytes_total", Help: "Bytes that tools sent and received."}, []string{"direction"}),
		open:          factory.NewGauge(prometheus.GaugeOpts{Name: "toolcell_proxy_connections", Help: "Open connections."}),
	}
}
