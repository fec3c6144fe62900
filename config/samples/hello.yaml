apiVersion: toolcell.dev/v1alpha1
kind: ToolExecution
metadata:
  name: hello
spec:
  sandbox:
    image: toolcell.local/python:dev # on your own cluster: python:3.12-slim
    command: [python3]
  call:
    script: print(6*7)
