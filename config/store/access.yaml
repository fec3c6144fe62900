# Lets every identity reach this one port through the API server. That grants nothing by itself: the store refuses each
# request that the manager did not sign.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: toolcell-store-access
rules:
- apiGroups: [""]
  resources: [services/proxy]
  resourceNames: ["toolcell-store:http"]
  verbs: [get, update] # A GET or a HEAD, and a PUT.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: toolcell-store-access
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: toolcell-store-access}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
