{{- if and (include "toolcell.storeEnabled" .) ((.Values.store).bucket).name }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: toolcell-store
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/part-of: toolcell}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: toolcell-store
{{- end }}
