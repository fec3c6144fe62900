# Optional, and not part of config/default, so that no upgrade opens a new way into the cluster. Apply it beside that.
namespace: toolcell-system
labels:
- pairs:
    app.kubernetes.io/part-of: toolcell
resources:
- account.yaml
- gateway.yaml
- disruption-budget.yaml
