# Generated from config/gateway by make generate. DO NOT EDIT.
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-gateway
  namespace: toolcell-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-gateway-nonroot
  namespace: toolcell-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: toolcell-nonroot
subjects:
- kind: ServiceAccount
  name: toolcell-gateway
  namespace: toolcell-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-gateway
  namespace: toolcell-system
spec:
  ports:
  - name: http
    port: 8080
    targetPort: http
  selector:
    app.kubernetes.io/name: toolcell-gateway
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-gateway
  namespace: toolcell-system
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
      automountServiceAccountToken: false
      containers:
      - image: toolcell.local/gateway:dev
        lifecycle:
          preStop:
            sleep:
              seconds: 3
        livenessProbe:
          tcpSocket:
            port: metrics
          timeoutSeconds: 5
        name: gateway
        ports:
        - containerPort: 8080
          name: http
        - containerPort: 9090
          name: metrics
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 2
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - mountPath: /cluster
          name: cluster
          readOnly: true
        - mountPath: /key
          name: key
          readOnly: true
        - mountPath: /tls
          name: tls
          readOnly: true
        - mountPath: /tmp
          name: uploads
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
        supplementalGroups:
        - 65532
      serviceAccountName: toolcell-gateway
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: toolcell-gateway
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - configMap:
          name: kube-root-ca.crt
        name: cluster
      - name: key
        secret:
          secretName: toolcell-gateway-key
      - name: tls
        secret:
          optional: true
          secretName: toolcell-gateway-tls
      - emptyDir:
          sizeLimit: 5Gi
        name: uploads
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-gateway
  namespace: toolcell-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-gateway
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: toolcell
  name: toolcell-gateway
  namespace: toolcell-system
spec:
  ingress:
  - ports:
    - port: 8080
      protocol: TCP
  - from:
    - namespaceSelector:
        matchLabels:
          metrics: enabled
    ports:
    - port: 9090
      protocol: TCP
  podSelector:
    matchLabels:
      app.kubernetes.io/name: toolcell-gateway
  policyTypes:
  - Ingress
