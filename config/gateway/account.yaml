# The gateway has no token: it acts with its callers'. Its account exists so that OpenShift can be told to admit its user.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: toolcell-gateway
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: toolcell-gateway-nonroot
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: toolcell-nonroot}
subjects:
- {kind: ServiceAccount, name: toolcell-gateway}
