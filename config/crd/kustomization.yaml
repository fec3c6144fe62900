resources:
- bases/toolcell.dev_toolexecutions.yaml
