# An identity that can call the Tool python, and no other. That holds once the namespace asks for the verb "use":
#   kubectl label namespace NAME toolcell.dev/tool-access=rbac
apiVersion: v1
kind: ServiceAccount
metadata:
  name: analyst
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: analyst-calls
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: toolcell-caller}
subjects:
- {kind: ServiceAccount, name: analyst}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: use-python
rules:
- apiGroups: [toolcell.dev]
  resources: [tools]
  resourceNames: [python]
  verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: analyst-uses-python
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: use-python}
subjects:
- {kind: ServiceAccount, name: analyst}
