apiVersion: toolcell.dev/v1alpha1
kind: ToolExecution
metadata:
  name: count
spec:
  toolRef: {name: wordcount}
  call:
    input: {text: one two three}
