# Executions and sessions count from creation until deletion, finished or not, so this bounds what a namespace keeps in etcd.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: toolcell-executions
spec:
  hard:
    count/toolexecutions.toolcell.dev: "500"
    count/toolsessions.toolcell.dev: "100"
