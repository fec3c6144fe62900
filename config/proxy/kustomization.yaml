# Optional. Without it, a sandbox that sets network ends as ProxyUnavailable.
resources:
- proxy.yaml
- disruption-budget.yaml
