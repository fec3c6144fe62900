# Neither schema is an object's, and both refer to themselves.
apiVersion: toolcell.dev/v1alpha1
kind: Tool
metadata:
  name: reverse
spec:
  sandbox: {image: toolcell.local/python:dev, command: [python3]}
  inputSchema: {type: [array, integer], items: {$ref: "#"}}
  outputSchema: {type: [array, integer], items: {$ref: "#"}}
  script: |
    import json, sys
    print(json.dumps(json.load(sys.stdin)[::-1]))
