apiVersion: toolcell.dev/v1alpha1
kind: Tool
metadata:
  name: python
spec:
  type: Interpreter
  description: >-
    Runs a Python 3 script, for calculation, data analysis and plots. The standard library, numpy and matplotlib are
    installed. Print what you want to see: the value of the last expression is not shown. Files that the script saves
    in the working directory are returned, so save a plot with savefig. Each call starts afresh, with no variables or
    files of an earlier one. There is no network, so pip cannot install anything. A call has 60 seconds and 512 MiB.
  sandbox:
    image: toolcell.local/python:dev # on your own cluster: any image with python3, numpy and matplotlib
    command: [python3]
    scriptName: main.py
    limits: {cpu: 1, memory: 512Mi, output: 1Mi}
  timeoutSeconds: 60
