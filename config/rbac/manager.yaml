apiVersion: v1
kind: ServiceAccount
metadata:
  name: toolcell-manager
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: toolcell-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: toolcell-manager}
subjects:
- {kind: ServiceAccount, name: toolcell-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: toolcell-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: toolcell-manager}
subjects:
- {kind: ServiceAccount, name: toolcell-manager}
