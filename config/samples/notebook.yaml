apiVersion: toolcell.dev/v1alpha1
kind: Tool
metadata:
  name: notebook
spec:
  type: Interpreter
  description: >-
    Runs Python 3 code as a notebook cell, for calculation, data analysis and plots. The standard library, numpy, pandas
    and matplotlib are installed; import what you use. You get what the cell prints, the value of its last expression,
    what it passes to display(), its matplotlib figures, and the files that it saves in the working directory. There is
    no network, so pip cannot install anything. A call has 60 seconds and 512 MiB.
  sandbox:
    image: toolcell.local/python:dev # on your own cluster: any image with python3, numpy, pandas and matplotlib
    command: [python3]
    scriptName: main.py
    limits: {cpu: 1, memory: 512Mi, output: 1Mi}
  kernel:
    language: Python
    preload: [numpy, pandas, matplotlib.pyplot]
  sessions: {}
  timeoutSeconds: 60
  warm: 1
