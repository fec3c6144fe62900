apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: toolcell-gateway
spec:
  # Not minAvailable, with which a single replica would block a drain for ever.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-gateway
