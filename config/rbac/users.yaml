# Roles to bind in a namespace. docs/privilege.md explains them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: toolcell-agent
rules:
- apiGroups: [toolcell.dev]
  resources: [toolexecutions, toolsessions]
  verbs: [create, get, list, watch, patch, delete] # To cancel or to close is a patch.
- apiGroups: [toolcell.dev]
  resources: [tools]
  verbs: [get, list, watch, use]
---
# An agent without "use". In a namespace that asks for that verb, it calls only the Tools that another role grants it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: toolcell-caller
rules:
- apiGroups: [toolcell.dev]
  resources: [toolexecutions, toolsessions]
  verbs: [create, get, list, watch, patch, delete]
- apiGroups: [toolcell.dev]
  resources: [tools]
  verbs: [get, list, watch]
---
# Writing a Tool's spec also takes the right to create Pods, which this role does not lend.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: toolcell-author
rules:
- apiGroups: [toolcell.dev]
  resources: [tools, toolexecutions, toolsessions]
  verbs: [create, get, list, watch, update, patch, delete, deletecollection]
- apiGroups: [toolcell.dev]
  resources: [tools]
  verbs: [use]
- apiGroups: [toolcell.dev]
  resources: [tools/scale]
  verbs: [get, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: toolcell-viewer
rules:
- apiGroups: [toolcell.dev]
  resources: [tools, toolexecutions, toolsessions, toolpolicies]
  verbs: [get, list, watch]
