images:
  manager: toolcell.local/manager:dev
  runner: toolcell.local/runner:dev
  proxy: toolcell.local/egress-proxy:dev
  # Names of Secrets in Toolcell's namespace, for the manager's and the proxy's images.
  # For the runner's, set the manager's flag runner-pull-secrets.
  pullSecrets: []

# The namespaces to serve, which must exist. Empty serves all.
namespaces: []

manager:
  replicas: 2
  # Merged over the requests and limits of config/manager.
  resources: {}
  # Without the dashes, such as {max-starting: 32}.
  flags: {}
  # As in a container, such as [{name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://collector.tracing:4318"}].
  env: []

proxy:
  # Without the proxy, a sandbox that sets network ends as ProxyUnavailable.
  enabled: true
  replicas: 2
  # Merged over the requests and limits of config/proxy.
  resources: {}
  flags: {}
  env: []

monitoring:
  # Adds the objects of config/monitoring, which need the Prometheus Operator's CRDs.
  enabled: false
  # Added to those objects, for a Prometheus that selects by label.
  labels: {}

crds:
  # Whether helm uninstall leaves the CRDs, and so every Tool, ToolPolicy and ToolExecution.
  keep: false
