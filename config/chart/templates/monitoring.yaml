{{- if .Values.monitoring.enabled }}
{{- range include "toolcell.objects" (dict "root" . "part" "monitoring") | fromJsonArray }}
  {{- $_ := mergeOverwrite .metadata (dict "labels" (deepCopy ($.Values.monitoring.labels | default dict))) }}
  {{- if or $.Values.proxy.enabled (not (hasPrefix "toolcell-egress-proxy" .metadata.name)) }}
---
{{ toYaml . }}
  {{- end }}
{{- end }}
{{- end }}
