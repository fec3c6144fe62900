# Apply egress-policy.yaml too: without a policy that grants its hosts, the Tool is not ready.
apiVersion: toolcell.dev/v1alpha1
kind: Tool
metadata:
  name: catalogue
spec:
  type: Function
  description: Fetches one page of the shop's catalogue service, and returns its text.
  sandbox:
    image: toolcell.local/python:dev # on your own cluster: python:3.12-slim
    command: [python3]
    scriptName: main.py
    network:
      allow: [catalogue.shop.svc.cluster.local] # ports 80 and 443; a public name such as api.example.org works alike
  timeoutSeconds: 20
  inputSchema:
    type: object
    required: [path]
    additionalProperties: false
    properties:
      path: {type: string, pattern: ^/, maxLength: 200, description: "The page's path, such as /products/mug."}
  script: |
    import json, sys, urllib.request

    # urllib finds the proxy in the environment, as most clients do.
    url = "http://catalogue.shop.svc.cluster.local" + json.load(sys.stdin)["path"]
    sys.stdout.buffer.write(urllib.request.urlopen(url).read())
