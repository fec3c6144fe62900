apiVersion: toolcell.dev/v1alpha1
kind: Tool
metadata:
  name: big-files
spec:
  type: Interpreter
  description: >-
    Runs a shell script on files that are too large for memory. The working directory holds 2 GiB, and the files that the
    script leaves there are returned. There is no network. A call has 300 seconds and 256 MiB of memory.
  sandbox:
    image: toolcell.local/busybox:dev # on your own cluster: any image with sh
    command: [sh]
    limits: {cpu: 1, memory: 256Mi, disk: 2Gi}
  sessions: {}
  timeoutSeconds: 300
