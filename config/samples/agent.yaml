# An identity that can call this namespace's Tools and read the results. Run the agent's Pod under it, or:
#   kubectl create token agent
apiVersion: v1
kind: ServiceAccount
metadata:
  name: agent
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: toolcell-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: toolcell-agent}
subjects:
- {kind: ServiceAccount, name: agent}
