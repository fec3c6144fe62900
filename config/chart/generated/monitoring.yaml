# Generated from config/monitoring by make generate. DO NOT EDIT.
apiVersion: v1
data:
  toolcell.json: |
    {
      "uid": "toolcell",
      "title": "Toolcell",
      "schemaVersion": 39,
      "refresh": "30s",
      "time": {"from": "now-3h", "to": "now"},
      "templating": {"list": [{"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"}]},
      "panels": [
        {
          "id": 1,
          "type": "timeseries",
          "title": "Executions by reason",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 0, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "ops", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "sum by (reason) (rate(toolcell_executions_total[$__rate_interval]))", "legendFormat": "{{reason}}"}]
        },
        {
          "id": 2,
          "type": "timeseries",
          "title": "Queue depth",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 8, "y": 0, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "sum by (stage) (toolcell_queue_depth)", "legendFormat": "{{stage}}"}]
        },
        {
          "id": 3,
          "type": "timeseries",
          "title": "Pool hit rate",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 16, "y": 0, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "percentunit", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "sum(rate(toolcell_pool_claims_total{result=\"hit\"}[$__rate_interval])) / sum(rate(toolcell_pool_claims_total[$__rate_interval]))", "legendFormat": "hits"}]
        },
        {
          "id": 4,
          "type": "timeseries",
          "title": "Time in the queue",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 8, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "histogram_quantile(0.5, sum by (le, start) (rate(toolcell_stage_seconds_bucket{stage=\"queue\"}[$__rate_interval])))", "legendFormat": "{{start}} p50"}, {"refId": "B", "expr": "histogram_quantile(0.95, sum by (le, start) (rate(toolcell_stage_seconds_bucket{stage=\"queue\"}[$__rate_interval])))", "legendFormat": "{{start}} p95"}]
        },
        {
          "id": 5,
          "type": "timeseries",
          "title": "Time to start",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 8, "y": 8, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "histogram_quantile(0.5, sum by (le, start) (rate(toolcell_stage_seconds_bucket{stage=\"start\"}[$__rate_interval])))", "legendFormat": "{{start}} p50"}, {"refId": "B", "expr": "histogram_quantile(0.95, sum by (le, start) (rate(toolcell_stage_seconds_bucket{stage=\"start\"}[$__rate_interval])))", "legendFormat": "{{start}} p95"}]
        },
        {
          "id": 6,
          "type": "timeseries",
          "title": "Time running",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 16, "y": 8, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "histogram_quantile(0.5, sum by (le, start) (rate(toolcell_stage_seconds_bucket{stage=\"run\"}[$__rate_interval])))", "legendFormat": "{{start}} p50"}, {"refId": "B", "expr": "histogram_quantile(0.95, sum by (le, start) (rate(toolcell_stage_seconds_bucket{stage=\"run\"}[$__rate_interval])))", "legendFormat": "{{start}} p95"}]
        },
        {
          "id": 7,
          "type": "timeseries",
          "title": "Egress decisions, as sandboxes report them",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 16, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "reqps", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "sum by (decision) (rate(toolcell_egress_requests_total[$__rate_interval]))", "legendFormat": "{{decision}}"}]
        },
        {
          "id": 8,
          "type": "timeseries",
          "title": "Egress decisions, at the proxy",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 8, "y": 16, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "reqps", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "sum by (decision) (rate(toolcell_proxy_decisions_total[$__rate_interval]))", "legendFormat": "{{decision}}"}]
        },
        {
          "id": 9,
          "type": "timeseries",
          "title": "Proxy traffic",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 16, "y": 16, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "Bps", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "sum by (direction) (rate(toolcell_proxy_bytes_total[$__rate_interval]))", "legendFormat": "{{direction}}"}]
        },
        {
          "id": 10,
          "type": "timeseries",
          "title": "Proxy connections",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 24, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "sum by (pod) (toolcell_proxy_connections)", "legendFormat": "{{pod}}"}]
        },
        {
          "id": 11,
          "type": "timeseries",
          "title": "Leader",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 8, "y": 24, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "sum by (pod) (leader_election_master_status{name=\"toolcell-manager\"})", "legendFormat": "{{pod}}"}]
        },
        {
          "id": 12,
          "type": "timeseries",
          "title": "Sessions",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 16, "y": 24, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "sum by (stage) (toolcell_sessions)", "legendFormat": "{{stage}}"}]
        },
        {
          "id": 13,
          "type": "timeseries",
          "title": "Ended sessions by reason",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 32, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "ops", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "sum by (reason) (rate(toolcell_sessions_total[$__rate_interval]))", "legendFormat": "{{reason}}"}]
        },
        {
          "id": 14,
          "type": "timeseries",
          "title": "Stored files",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 8, "y": 32, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "bytes", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "max by (pod) (toolcell_store_bytes)", "legendFormat": "{{pod}}"}]
        },
        {
          "id": 15,
          "type": "timeseries",
          "title": "Store traffic",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 16, "y": 32, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "Bps", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "sum by (direction) (rate(toolcell_store_moved_bytes_total[$__rate_interval]))", "legendFormat": "{{direction}}"}]
        },
        {
          "id": 16,
          "type": "timeseries",
          "title": "Gateway requests by status",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 40, "w": 12, "h": 8},
          "fieldConfig": {"defaults": {"unit": "reqps", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "sum by (code) (rate(toolcell_gateway_requests_total[$__rate_interval]))", "legendFormat": "{{code}}"}]
        },
        {
          "id": 17,
          "type": "timeseries",
          "title": "Open gateway requests",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 12, "y": 40, "w": 12, "h": 8},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [{"refId": "A", "expr": "sum by (pod) (toolcell_gateway_requests_in_flight)", "legendFormat": "{{pod}}"}]
        }
      ]
    }
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
    grafana_dashboard: "1"
  name: toolcell-dashboard
  namespace: toolcell-system
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-egress-proxy
  namespace: toolcell-system
spec:
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
  - port: metrics
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-egress-proxy
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-gateway
  namespace: toolcell-system
spec:
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
  - port: metrics
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-gateway
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-store
  namespace: toolcell-system
spec:
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
  - port: metrics
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-store
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell
  namespace: toolcell-system
spec:
  groups:
  - name: toolcell
    rules:
    - alert: ToolcellNoLeader
      annotations:
        description: Without a leader no execution starts or finishes. Check Deployment
          and Lease toolcell-manager.
        summary: No manager leads, or Prometheus cannot scrape the one that does.
      expr: absent(leader_election_master_status{name="toolcell-manager"} == 1)
      for: 5m
      labels:
        severity: critical
    - alert: ToolcellNetworkNotIsolated
      annotations:
        description: The execution's status.message names the opening. Check the NetworkPolicy
          engine.
        summary: A sandbox's NetworkPolicy did not hold, so its tool was refused or
          killed.
      expr: sum(increase(toolcell_executions_total{reason="NetworkNotIsolated"}[10m]))
        > 0
      labels:
        severity: critical
    - alert: ToolcellExecutionsFailing
      annotations:
        description: They end as Lost, ProxyUnavailable or PodRejected. Their status.message
          says why.
        summary: Over 5% of executions fail because of the cluster and not the tool.
      expr: |
        sum(increase(toolcell_executions_total{reason=~"Lost|ProxyUnavailable|PodRejected"}[15m]))
          / sum(increase(toolcell_executions_total[15m])) > 0.05
      for: 10m
      labels:
        severity: warning
    - alert: ToolcellQueueTimingOut
      annotations:
        description: Check the ToolPolicies' concurrency limits and the manager's
          --max-starting.
        summary: Executions gave up waiting in the queue.
      expr: sum(increase(toolcell_executions_total{reason="QueueTimedOut"}[10m]))
        > 0
      labels:
        severity: warning
    - alert: ToolcellSlowStarts
      annotations:
        description: The executions' Events say whether they wait for a node, an image
          or quota.
        summary: One start in ten takes over 30 seconds.
      expr: histogram_quantile(0.9, sum by (le) (rate(toolcell_stage_seconds_bucket{stage="start"}[15m])))
        > 30
      for: 15m
      labels:
        severity: warning
    - alert: ToolcellProxyNotScraped
      annotations:
        description: Check the Pod, and that Prometheus's namespace is labelled metrics=enabled.
        summary: An egress proxy replica does not answer Prometheus.
      expr: up{job="toolcell-egress-proxy"} == 0
      for: 10m
      labels:
        severity: warning
    - alert: ToolcellStoreNearlyFull
      annotations:
        description: Once it is full, calls with large files fail. Shorten the executions'
          TTLs, or raise the store's capacity.
        summary: The store is over 85% full.
      expr: toolcell_store_bytes / (toolcell_store_capacity_bytes > 0) > 0.85
      for: 10m
      labels:
        severity: warning
    - alert: ToolcellStoreFailing
      annotations:
        description: The log of Deployment toolcell-store has the errors.
        summary: The store keeps failing to use its volume or bucket, or has more
          uploads than it can take.
      expr: sum(increase(toolcell_store_requests_total{code="503"}[10m])) > 0
      for: 15m
      labels:
        severity: warning
    - alert: ToolcellGatewayFailing
      annotations:
        description: It cannot reach the API server, is at a limit, or sandboxes do
          not start. Read the log of Deployment toolcell-gateway.
        summary: Over 5% of the gateway's requests end in a server error.
      expr: |
        sum(increase(toolcell_gateway_requests_total{code=~"500|503"}[15m]))
          / sum(increase(toolcell_gateway_requests_total[15m])) > 0.05
      for: 10m
      labels:
        severity: warning
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-manager
  namespace: toolcell-system
spec:
  endpoints:
  - bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    port: metrics
    scheme: https
    tlsConfig:
      insecureSkipVerify: true
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-manager
