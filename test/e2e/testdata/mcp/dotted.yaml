# Model APIs refuse both this name and this schema.
apiVersion: toolcell.dev/v1alpha1
kind: Tool
metadata:
  name: py.3
spec:
  sandbox: {image: toolcell.local/python:dev, command: [python3]}
  inputSchema: {type: object}
  script: print(3)
