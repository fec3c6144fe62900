resources:
- role.yaml
- manager.yaml
