apiVersion: v1
kind: Namespace
metadata:
  name: toolcell-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
