resources:
- bases/toolcell.dev_toolexecutions.yaml
- bases/toolcell.dev_toolsessions.yaml
- bases/toolcell.dev_tools.yaml
- bases/toolcell.dev_toolpolicies.yaml
