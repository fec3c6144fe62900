namespace: toolcell-system
labels:
- pairs:
    app.kubernetes.io/part-of: toolcell
resources:
- namespace.yaml
- ../crd
- ../rbac
- ../admission
- ../manager
- ../proxy
- ../store
