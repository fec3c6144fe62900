# It bounds only the namespaces that opt in: kubectl label namespace NAME toolcell.dev/policy=registered-tools
apiVersion: toolcell.dev/v1alpha1
kind: ToolPolicy
metadata:
  name: registered-tools
spec:
  namespaceSelector:
    matchLabels: {toolcell.dev/policy: registered-tools}
  inline: Denied
  images: [toolcell.local/*] # on your own cluster: your registry, such as registry.example.com/tools/*
  maxLimits: {cpu: 1, memory: 1Gi}
  maxTimeoutSeconds: 300
  maxWarm: 4
  maxConcurrent: 10
  maxSessions: 5
  maxSessionSeconds: 3600
