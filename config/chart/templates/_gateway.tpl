{{/* toolcell.gatewayEnabled returns "true" or nothing. Values that were reused from a chart without a gateway have none. */}}
{{- define "toolcell.gatewayEnabled" -}}
  {{- if (.Values.gateway).enabled -}}
    {{- if not .Values.images.gateway -}}
      {{- fail "the gateway needs images.gateway; upgrade with --reset-then-reuse-values in place of --reuse-values" -}}
    {{- end -}}
    true
  {{- else if ((.Values.gateway).ingress).enabled -}}
    {{- fail "gateway.ingress needs gateway.enabled" -}}
  {{- end -}}
{{- end -}}

{{/* toolcell.gatewayFlags returns, as JSON, the flags that the gateway's values stand for. */}}
{{- define "toolcell.gatewayFlags" -}}
  {{- $given := .flags | default dict -}}
  {{- range $flag, $value := dict "tls-cert" "tls.secretName" "tls-key" "tls.secretName" "allow-origin" "allowedOrigins" -}}
    {{- if hasKey $given $flag -}}
      {{- fail (printf "set gateway.%s in place of gateway.flags.%s" $value $flag) -}}
    {{- end -}}
  {{- end -}}
  {{- range list "bind-address" "metrics-bind-address" "cluster-ca" "key-file" -}}
    {{- if hasKey $given . -}}
      {{- fail (printf "gateway.flags.%s cannot be set: the gateway's Pod is built around its default" .) -}}
    {{- end -}}
  {{- end -}}
  {{- $flags := dict -}}
  {{- if (.tls).secretName -}}
    {{- $flags = dict "tls-cert" "/tls/tls.crt" "tls-key" "/tls/tls.key" -}}
  {{- end -}}
  {{- toJson $flags -}}
{{- end -}}

{{/* toolcell.configureGateway applies the gateway's values to its Deployment, in place. */}}
{{- define "toolcell.configureGateway" -}}
  {{- $flags := include "toolcell.gatewayFlags" .values | fromJson -}}
  {{- include "toolcell.configure" (dict "deployment" .deployment "values" .values "image" .images.gateway "flags" $flags "pullSecrets" .images.pullSecrets) -}}
  {{- $pod := .deployment.spec.template.spec -}}
  {{- $container := first $pod.containers -}}
  {{- range .values.allowedOrigins -}}
    {{- $_ := set $container "args" (append ($container.args | default list) (printf "--allow-origin=%s" .)) -}}
  {{- end -}}
  {{- $spool := get (.values.flags | default dict) "max-spool" -}}
  {{- range $pod.volumes -}}
    {{- if and (eq .name "tls") ($.values.tls).secretName -}}
      {{- $_ := set . "secret" (dict "secretName" $.values.tls.secretName) -}}
    {{- else if and (eq .name "uploads") $spool -}}
      {{- /* The same room above the uploads as in config/gateway. */ -}}
      {{- $_ := set .emptyDir "sizeLimit" (printf "%dMi" (add (div (int64 $spool) 1048576) 1024)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
