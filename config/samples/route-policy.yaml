# It grants the route only to the namespaces that opt in: kubectl label namespace NAME toolcell.dev/routes=helpdesk
# examples/authenticated-api has the API, and makes the Secret.
apiVersion: toolcell.dev/v1alpha1
kind: ToolPolicy
metadata:
  name: helpdesk-routes
spec:
  namespaceSelector:
    matchLabels: {toolcell.dev/routes: helpdesk}
  egress:
    routes:
    - name: tickets
      url: http://api.helpdesk.svc.cluster.local/v1/tickets # outside the cluster: https://api.example.com/v1/tickets
      methods: [GET]
      credential:
        secretKeyRef: {name: helpdesk-token, key: token} # in Toolcell's own namespace
        prefix: "Bearer "
    privateCIDRs: [10.96.0.0/12] # on your own cluster: the range of its Services; a public host needs none
