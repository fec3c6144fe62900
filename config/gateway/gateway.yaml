apiVersion: apps/v1
kind: Deployment
metadata:
  name: toolcell-gateway
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-gateway
  template:
    metadata:
      labels:
        app.kubernetes.io/name: toolcell-gateway
    spec:
      serviceAccountName: toolcell-gateway
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Longer than the preStop sleep, the 20 s that open requests get, and the 3 s to cancel their cells.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        supplementalGroups: [65532]
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: toolcell-gateway
      containers:
      # It has no args, so that applying this again keeps those that an administrator has added, such as for TLS.
      - name: gateway
        image: toolcell.local/gateway:dev
        ports:
        - {name: http, containerPort: 8080}
        - {name: metrics, containerPort: 9090}
        livenessProbe:
          tcpSocket: {port: metrics}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          periodSeconds: 2
          timeoutSeconds: 2
        lifecycle:
          # Keeps accepting until the nodes and the Ingress have dropped this replica.
          preStop:
            sleep: {seconds: 3}
        resources:
          requests: {cpu: 50m, memory: 64Mi}
          limits: {memory: 512Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - {name: cluster, mountPath: /cluster, readOnly: true}
        - {name: key, mountPath: /key, readOnly: true}
        - {name: tls, mountPath: /tls, readOnly: true}
        - {name: uploads, mountPath: /tmp}
      volumes:
      # The API server's CA, which other Pods get along with their token.
      - name: cluster
        configMap: {name: kube-root-ca.crt}
      # The manager creates it.
      - name: key
        secret: {secretName: toolcell-gateway-key}
      # Used only with --tls-cert=/tls/tls.crt and --tls-key=/tls/tls.key.
      - name: tls
        secret: {secretName: toolcell-gateway-tls, optional: true}
      # Past this limit the Pod would be evicted. It is 1Gi above --max-spool.
      - name: uploads
        emptyDir: {sizeLimit: 5Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: toolcell-gateway
spec:
  selector:
    app.kubernetes.io/name: toolcell-gateway
  ports:
  - {name: http, port: 8080, targetPort: http}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: toolcell-gateway
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: toolcell-gateway
  policyTypes: [Ingress]
  ingress:
  # From anywhere, since a request can do only what its token may.
  - ports:
    - {port: 8080, protocol: TCP}
  - ports:
    - {port: 9090, protocol: TCP}
    from:
    - namespaceSelector:
        matchLabels: {metrics: enabled}
