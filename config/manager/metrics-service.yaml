apiVersion: v1
kind: Service
metadata:
  name: toolcell-manager-metrics
  labels:
    app.kubernetes.io/name: toolcell-manager
spec:
  selector:
    app.kubernetes.io/name: toolcell-manager
  ports:
  - {name: metrics, port: 8443, targetPort: metrics, appProtocol: https}
