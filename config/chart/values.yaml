images:
  manager: toolcell.local/manager:dev
  runner: toolcell.local/runner:dev
  proxy: toolcell.local/egress-proxy:dev
  store: toolcell.local/store:dev
  gateway: toolcell.local/gateway:dev
  # Names of Secrets in Toolcell's namespace, for the images of its Deployments.
  # For the runner's, set the manager's flag runner-pull-secrets.
  pullSecrets: []

# The namespaces to serve, which must exist. Empty serves all.
namespaces: []

# Whether Toolcell's Deployments run as user and group 65532. With false, the cluster assigns them.
# auto is false on OpenShift, and true elsewhere.
fixedIDs: auto

manager:
  replicas: 2
  # Merged over the requests and limits of config/manager.
  resources: {}
  # Without the dashes, such as {max-starting: 32, protect-running-calls: false}.
  flags: {}
  # As in a container, such as [{name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://collector.tracing:4318"}].
  env: []
  # A ConfigMap in Toolcell's namespace with PEM certificates, which the manager trusts in place of Mozilla's roots.
  caBundle:
    configMap: ""
    key: ca.crt

proxy:
  # Without the proxy, a sandbox that sets network ends as ProxyUnavailable.
  enabled: true
  replicas: 2
  # Merged over the requests and limits of config/proxy.
  resources: {}
  flags: {}
  env: []
  # An HTTP proxy to reach the allowed hosts through. docs/egress.md explains it.
  upstream:
    # Such as http://proxy.example.com:3128.
    url: ""
    # Domains, addresses and ranges to dial directly. The cluster's Services always are.
    noProxy: []
    # What the upstream proxy is asked for: the address that was checked, or the host's name, which it resolves again.
    connectBy: address
    # A Secret in Toolcell's namespace, with the keys username and password.
    credentialsSecret: ""

store:
  # Without the store, a call can bring and return only what fits in etcd.
  enabled: true
  # auto is 2 with a bucket, and otherwise 1, which is the most that a volume can serve.
  replicas: auto
  # Merged over the requests and limits of config/store.
  resources: {}
  flags: {}
  env: []
  # The most that is stored, in Mi, Gi or Ti. Empty is 16Gi on a volume, and no bound in a bucket.
  capacity: ""
  # A PersistentVolumeClaim in Toolcell's namespace. Without a claim or a bucket, the files go when the store's Pod does.
  claim: ""
  # A bucket that speaks S3. It must exist.
  bucket:
    name: ""
    # The folder that this installation has to itself. Empty is toolcell.
    prefix: ""
    # Such as https://s3.example.com. Empty is Amazon's.
    endpoint: ""
    # Empty is us-east-1.
    region: ""
    # Names the bucket in the path, and not in the host, as most servers of one's own need.
    pathStyle: false
    # A Secret in Toolcell's namespace, with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
    # Without one, the AWS SDK looks in its usual places, such as a workload identity and the node's metadata service.
    credentialsSecret: ""
    # A ConfigMap in Toolcell's namespace with PEM certificates, which the store trusts in place of Mozilla's roots.
    caBundle:
      configMap: ""
      key: ca.crt

gateway:
  # Serves MCP and E2B's API over HTTP, to callers with a ServiceAccount's token. docs/gateway.md explains it.
  enabled: false
  replicas: 2
  # Merged over the requests and limits of config/gateway.
  resources: {}
  # Such as {rate: 200}. The volume for uploads grows with max-spool.
  flags: {}
  env: []
  # The web pages that may call it from a browser, such as [https://app.example.com].
  allowedOrigins: []
  tls:
    # A Secret in Toolcell's namespace, with the keys tls.crt and tls.key. Without one, the gateway speaks plain HTTP.
    secretName: ""
  ingress:
    enabled: false
    # Such as toolcell.example.com. Required.
    host: ""
    className: ""
    # The Secret with that host's certificate. Empty leaves the certificate to the Ingress controller.
    tlsSecretName: ""
    # The controller must pass on large bodies and long streams. config/samples/gateway-ingress.yaml has an example.
    annotations: {}

monitoring:
  # Adds the objects of config/monitoring, which need the Prometheus Operator's CRDs.
  enabled: false
  # Added to those objects, for a Prometheus that selects by label.
  labels: {}

crds:
  # Whether helm uninstall leaves the CRDs, and so every Tool, ToolPolicy and ToolExecution, and the NetworkPolicies.
  keep: false
