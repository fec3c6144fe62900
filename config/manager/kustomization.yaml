resources:
- manager.yaml
- disruption-budget.yaml
- metrics-service.yaml
