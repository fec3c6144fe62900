apiVersion: toolcell.dev/v1alpha1
kind: Tool
metadata:
  name: workspace
spec:
  type: Interpreter
  description: >-
    Runs a bash script on a Linux machine with git, make, a C compiler, Python with pytest, Node and Java. Write in the
    working directory, /tmp or /home/user. A server may listen on localhost; start it with & to leave it running.
    No other host can be reached, and there is no root. A call has 120 seconds and 1 GiB.
  sandbox:
    image: toolcell.local/toolbox:dev # on your own cluster: any image with bash and your agent's programs
    command: [bash]
    scriptName: main.sh
    limits: {cpu: 1, memory: 1Gi, scratch: 256Mi, processes: 256}
    scratchPaths: [/home/user]
    network: {}
  sessions:
    maxLifetimeSeconds: 7200
  timeoutSeconds: 120
