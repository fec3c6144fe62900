{{- if .Values.monitoring.enabled }}
{{- range include "toolcell.objects" (dict "root" . "part" "monitoring") | fromJsonArray }}
  {{- $_ := mergeOverwrite .metadata (dict "labels" (deepCopy ($.Values.monitoring.labels | default dict))) }}
  {{- $unwantedProxy := and (hasPrefix "toolcell-egress-proxy" .metadata.name) (not $.Values.proxy.enabled) }}
  {{- $unwantedStore := and (hasPrefix "toolcell-store" .metadata.name) (not (include "toolcell.storeEnabled" $)) }}
  {{- $unwantedGateway := and (hasPrefix "toolcell-gateway" .metadata.name) (not (include "toolcell.gatewayEnabled" $)) }}
  {{- if not (or $unwantedProxy $unwantedStore $unwantedGateway) }}
---
{{ toYaml . }}
  {{- end }}
{{- end }}
{{- end }}
