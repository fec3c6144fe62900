# It grants egress only to the namespaces that opt in: kubectl label namespace NAME toolcell.dev/egress=catalogue
apiVersion: toolcell.dev/v1alpha1
kind: ToolPolicy
metadata:
  name: catalogue-egress
spec:
  namespaceSelector:
    matchLabels: {toolcell.dev/egress: catalogue}
  egress:
    hosts: [catalogue.shop.svc.cluster.local]
    privateCIDRs: [10.96.0.0/12] # on your own cluster: the range of its Services; a public host needs none
