# Optional, and needs the Prometheus Operator's CRDs. docs/operations.md explains it.
namespace: toolcell-system
labels:
- pairs:
    app.kubernetes.io/part-of: toolcell
resources:
- monitors.yaml
- alerts.yaml
configMapGenerator:
- name: toolcell-dashboard
  files: [toolcell.json=dashboard.json]
  options:
    disableNameSuffixHash: true
    labels: {grafana_dashboard: "1"}
