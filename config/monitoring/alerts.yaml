apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: toolcell
spec:
  groups:
  - name: toolcell
    rules:
    - alert: ToolcellNoLeader
      expr: absent(leader_election_master_status{name="toolcell-manager"} == 1)
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: No manager leads, or Prometheus cannot scrape the one that does.
        description: Without a leader no execution starts or finishes. Check Deployment and Lease toolcell-manager.
    - alert: ToolcellNetworkNotIsolated
      expr: sum(increase(toolcell_executions_total{reason="NetworkNotIsolated"}[10m])) > 0
      labels: {severity: critical}
      annotations:
        summary: A sandbox's NetworkPolicy did not hold, so its tool was refused or killed.
        description: The execution's status.message names the opening. Check the NetworkPolicy engine.
    - alert: ToolcellExecutionsFailing
      expr: |
        sum(increase(toolcell_executions_total{reason=~"Lost|ProxyUnavailable|PodRejected"}[15m]))
          / sum(increase(toolcell_executions_total[15m])) > 0.05
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: Over 5% of executions fail because of the cluster and not the tool.
        description: They end as Lost, ProxyUnavailable or PodRejected. Their status.message says why.
    - alert: ToolcellQueueTimingOut
      expr: sum(increase(toolcell_executions_total{reason="QueueTimedOut"}[10m])) > 0
      labels: {severity: warning}
      annotations:
        summary: Executions gave up waiting in the queue.
        description: Check the ToolPolicies' concurrency limits and the manager's --max-starting.
    - alert: ToolcellSlowStarts
      expr: histogram_quantile(0.9, sum by (le) (rate(toolcell_stage_seconds_bucket{stage="start"}[15m]))) > 30
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: One start in ten takes over 30 seconds.
        description: The executions' Events say whether they wait for a node, an image or quota.
    - alert: ToolcellProxyNotScraped
      expr: up{job="toolcell-egress-proxy"} == 0
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: An egress proxy replica does not answer Prometheus.
        description: Check the Pod, and that Prometheus's namespace is labelled metrics=enabled.
    - alert: ToolcellStoreNearlyFull
      expr: toolcell_store_bytes / (toolcell_store_capacity_bytes > 0) > 0.85
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: The store is over 85% full.
        description: Once it is full, calls with large files fail. Shorten the executions' TTLs, or raise the store's capacity.
    - alert: ToolcellStoreFailing
      expr: sum(increase(toolcell_store_requests_total{code="503"}[10m])) > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: The store keeps failing to use its volume or bucket, or has more uploads than it can take.
        description: The log of Deployment toolcell-store has the errors.
    - alert: ToolcellGatewayFailing
      # The other 5xx are no fault of the gateway's: a call that is not served, a sandbox that has ended or is full, a timeout.
      expr: |
        sum(increase(toolcell_gateway_requests_total{code=~"500|503"}[15m]))
          / sum(increase(toolcell_gateway_requests_total[15m])) > 0.05
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: Over 5% of the gateway's requests end in a server error.
        description: It cannot reach the API server, is at a limit, or sandboxes do not start. Read the log of Deployment toolcell-gateway.
