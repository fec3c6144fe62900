# It has the sample's name, and no warm Pod.
apiVersion: toolcell.dev/v1alpha1
kind: Tool
metadata:
  name: notebook
spec:
  type: Interpreter
  description: Runs Python 3 code.
  sandbox:
    image: toolcell.local/python:dev
    command: [python3]
    scriptName: main.py
  sessions: {}
