apiVersion: apps/v1
kind: Deployment
metadata:
  name: toolcell-egress-proxy
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-egress-proxy
  template:
    metadata:
      labels:
        app.kubernetes.io/name: toolcell-egress-proxy
    spec:
      serviceAccountName: toolcell-egress-proxy
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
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
            app.kubernetes.io/name: toolcell-egress-proxy
      containers:
      - name: egress-proxy
        image: toolcell.local/egress-proxy:dev
        ports:
        - {name: proxy, containerPort: 3128}
        - {name: canary, containerPort: 3129}
        - {name: metrics, containerPort: 9090}
        livenessProbe:
          tcpSocket: {port: proxy}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          periodSeconds: 2
          timeoutSeconds: 2
        lifecycle:
          # Keeps accepting until the nodes have dropped this replica from the Service.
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
        - {name: keys, mountPath: /keys, readOnly: true}
        - {name: route-keys, mountPath: /route-keys, readOnly: true}
      volumes:
      # The manager creates both.
      - name: keys
        configMap: {name: toolcell-grant-keys}
      - name: route-keys
        secret: {secretName: toolcell-route-keys}
---
apiVersion: v1
kind: Service
metadata:
  name: toolcell-egress-proxy
spec:
  selector:
    app.kubernetes.io/name: toolcell-egress-proxy
  ports:
  - {name: proxy, port: 3128, targetPort: proxy}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: toolcell-egress-proxy
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: toolcell-egress-proxy
  policyTypes: [Ingress]
  ingress:
  # From anywhere. If this policy blocked the canary, every sandbox would seem sealed.
  - ports:
    - {port: 3128, protocol: TCP}
    - {port: 3129, protocol: TCP}
  - ports:
    - {port: 9090, protocol: TCP}
    from:
    - namespaceSelector:
        matchLabels: {metrics: enabled}
