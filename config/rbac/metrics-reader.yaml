# Bind it to the scraper with a ClusterRoleBinding. A RoleBinding grants no URL.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: toolcell-metrics-reader
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
