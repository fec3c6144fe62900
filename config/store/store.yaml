apiVersion: apps/v1
kind: Deployment
metadata:
  name: toolcell-store
spec:
  # A volume serves one Pod. With two at once, each would have half of the files.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-store
  template:
    metadata:
      labels:
        app.kubernetes.io/name: toolcell-store
    spec:
      serviceAccountName: toolcell-store
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        supplementalGroups: [65532]
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: toolcell-store
      containers:
      - name: store
        image: toolcell.local/store:dev
        ports:
        - {name: http, containerPort: 8080}
        - {name: metrics, containerPort: 9090}
        # It counts what is stored before it listens.
        startupProbe:
          tcpSocket: {port: metrics}
          periodSeconds: 1
          failureThreshold: 120
        livenessProbe:
          tcpSocket: {port: metrics}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          periodSeconds: 2
          timeoutSeconds: 2
        resources:
          requests: {cpu: 50m, memory: 64Mi}
          limits: {memory: 512Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - {name: keys, mountPath: /keys, readOnly: true}
        - {name: data, mountPath: /data}
      volumes:
      # The manager creates it.
      - name: keys
        configMap: {name: toolcell-store-keys}
      # Past this limit the Pod would be evicted. It is 4Gi above --capacity, for the folders and the files' last blocks.
      - name: data
        emptyDir: {sizeLimit: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: toolcell-store
spec:
  selector:
    app.kubernetes.io/name: toolcell-store
  ports:
  - {name: http, port: 8080, targetPort: http}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: toolcell-store
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: toolcell-store
  policyTypes: [Ingress]
  ingress:
  # From anywhere, since no selector matches the API server.
  - ports:
    - {port: 8080, protocol: TCP}
  - ports:
    - {port: 9090, protocol: TCP}
    from:
    - namespaceSelector:
        matchLabels: {metrics: enabled}
