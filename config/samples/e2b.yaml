# The two templates that E2B's SDKs ask for when a program names none. docs/e2b.md says what a template needs.
apiVersion: toolcell.dev/v1alpha1
kind: Tool
metadata:
  name: code-interpreter-v1 # the default of @e2b/code-interpreter
spec:
  type: Interpreter
  description: >-
    Runs Python 3 code as a notebook cell, with numpy, pandas and matplotlib. There is no network. A sandbox has 1 GiB.
  sandbox:
    image: toolcell.local/toolbox:dev # on your own cluster: any image with /bin/bash, python3 and these libraries
    command: [python3]
    scriptName: main.py
    limits: {cpu: 1, memory: 1Gi, scratch: 256Mi, processes: 256, output: 1Mi}
    scratchPaths: [/home/user, /workspace]
  env:
  - {name: HOME, value: /home/user}
  kernel:
    language: Python
    preload: [numpy, pandas, matplotlib.pyplot]
  sessions: {}
  timeoutSeconds: 3600 # This also bounds a command in the background.
  warm: 1
---
apiVersion: toolcell.dev/v1alpha1
kind: Tool
metadata:
  name: base # the default of e2b, and of the OpenAI Agents SDK
spec:
  type: Interpreter
  description: >-
    Runs a bash script on a Linux machine with git, make, a C compiler, Python, Node and Java. A server may listen on
    localhost. No other host can be reached, and there is no root. A sandbox has 1 GiB.
  sandbox:
    image: toolcell.local/toolbox:dev # on your own cluster: any image with /bin/bash and your agent's programs
    command: [bash]
    scriptName: main.sh
    limits: {cpu: 1, memory: 1Gi, scratch: 256Mi, processes: 256}
    scratchPaths: [/home/user, /workspace]
    network: {}
  env:
  - {name: HOME, value: /home/user}
  sessions: {}
  timeoutSeconds: 3600
