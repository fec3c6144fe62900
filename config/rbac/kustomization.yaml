resources:
- role.yaml
- manager.yaml
- users.yaml
