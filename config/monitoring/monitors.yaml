apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: toolcell-manager
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-manager
  endpoints:
  - port: metrics
    scheme: https
    # Prometheus's own token. Its ServiceAccount needs ClusterRole toolcell-metrics-reader.
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    # The certificate is self-signed unless the manager has --metrics-cert-dir.
    tlsConfig: {insecureSkipVerify: true}
---
# The proxy's NetworkPolicy admits Prometheus only if its namespace is labelled metrics=enabled.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: toolcell-egress-proxy
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-egress-proxy
  podMetricsEndpoints:
  - port: metrics
---
# So does the store's.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: toolcell-store
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-store
  podMetricsEndpoints:
  - port: metrics
---
# And the gateway's.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: toolcell-gateway
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-gateway
  podMetricsEndpoints:
  - port: metrics
