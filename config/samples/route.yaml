# Apply route-policy.yaml too: without a policy that grants its route, the Tool is not ready.
apiVersion: toolcell.dev/v1alpha1
kind: Tool
metadata:
  name: tickets
spec:
  type: Interpreter
  description: >-
    Runs Python 3 code as a notebook cell, with the standard library. The code can read the support tickets with urllib, as JSON:
    http://api.helpdesk.svc.cluster.local/v1/tickets lists them, and /v1/tickets/ID is one. Requests are authenticated on
    their way, so send no token. There is no other network. A call has 60 seconds.
  sandbox:
    image: toolcell.local/python:dev # on your own cluster: python:3.12-slim
    command: [python3]
    scriptName: main.py
    network:
      routes: [tickets]
  kernel:
    language: Python
    preload: [json, urllib.request]
  sessions: {}
  timeoutSeconds: 60
