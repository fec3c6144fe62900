resources:
- role.yaml
- manager.yaml
- users.yaml
- metrics-reader.yaml
