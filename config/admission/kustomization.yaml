# To install under another namespace or ServiceAccount, replace this one string in every file:
#   system:serviceaccount:toolcell-system:toolcell-manager
# Until then, toolcell-reserved-names refuses every Pod of that manager.
#
# Each matchConstraints spells out its defaults. It is stored whole, so GitOps tools would take them for drift.
resources:
- manager-creates-pods.yaml
- manager-changes-pods.yaml
- manager-attaches.yaml
- manager-execs.yaml
- manager-network-policies.yaml
- reserved-names.yaml
- tool-authors.yaml
- callers.yaml
- tool-access.yaml
