{{- if and (include "toolcell.gatewayEnabled" .) (.Values.gateway.ingress).enabled }}
{{- $ingress := .Values.gateway.ingress }}
{{- $host := required "gateway.ingress needs a host" $ingress.host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: toolcell-gateway
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/part-of: toolcell}
  {{- with $ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- /* Always TLS, since every request carries a token. */}}
  tls:
  - hosts: [{{ quote $host }}]
    {{- with $ingress.tlsSecretName }}
    secretName: {{ quote . }}
    {{- end }}
  rules:
  - host: {{ quote $host }}
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: toolcell-gateway
            port: {name: http}
{{- end }}
