# Optional. Without it, calls whose files fit in etcd work, and the others end with a reason that says so.
resources:
- account.yaml
- access.yaml
- store.yaml
