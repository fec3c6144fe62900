{{- /* The objects of install.yaml and gateway.yaml, with the values applied. The CRDs are among them, so that helm upgrade updates them. */ -}}
{{- $images := .Values.images }}
{{- $flags := dict "runner-image" $images.runner }}
{{- with .Values.namespaces }}
  {{- $_ := set $flags "namespaces" (join "," .) }}
{{- end }}
{{- range $flag, $value := dict "runner-image" "images.runner" "namespaces" "namespaces" "namespace" "helm's --namespace" }}
  {{- if hasKey ($.Values.manager.flags | default dict) $flag }}
    {{- fail (printf "set %s in place of manager.flags.%s" $value $flag) }}
  {{- end }}
{{- end }}
{{- $ownSecrets := list (dig "upstream" "credentialsSecret" "" .Values.proxy) (dig "bucket" "credentialsSecret" "" (.Values.store | default dict)) }}
{{- $ownSecrets = concat $ownSecrets (list ((.Values.gateway).tls).secretName ((.Values.gateway).ingress).tlsSecretName) }}
{{- with append $ownSecrets (get (.Values.manager.flags | default dict) "own-secrets") | compact }}
  {{- $_ := set $flags "own-secrets" (join "," .) }}
{{- end }}
{{- /* A canary that the proxy's own NetworkPolicy blocks would make every Pod seem sealed. */ -}}
{{- range list "canary-port" "metrics-port" }}
  {{- if hasKey ($.Values.proxy.flags | default dict) . }}
    {{- fail (printf "proxy.flags.%s cannot be set: the proxy's NetworkPolicy names that port" .) }}
  {{- end }}
{{- end }}
{{- $proxyFlags := include "toolcell.upstreamFlags" .Values.proxy | fromJson }}
{{- $storeEnabled := include "toolcell.storeEnabled" . }}
{{- $fixedIDs := .Values.fixedIDs }}
{{- if not (kindIs "bool" $fixedIDs) }}
  {{- $fixedIDs = not (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
{{- end }}
{{- $objects := include "toolcell.objects" (dict "root" . "part" "default") | fromJsonArray }}
{{- if include "toolcell.gatewayEnabled" . }}
  {{- $objects = concat $objects (include "toolcell.objects" (dict "root" . "part" "gateway") | fromJsonArray) }}
{{- end }}

{{- range $objects }}
  {{- $id := printf "%s/%s" .kind .metadata.name }}
  {{- if eq $id "Deployment/toolcell-manager" }}
    {{- include "toolcell.configure" (dict "deployment" . "values" $.Values.manager "image" $images.manager "flags" $flags "pullSecrets" $images.pullSecrets) }}
    {{- include "toolcell.trustCA" (dict "pod" .spec.template.spec "bundle" ($.Values.manager.caBundle | default dict)) }}
  {{- else if eq $id "Deployment/toolcell-egress-proxy" }}
    {{- include "toolcell.configure" (dict "deployment" . "values" $.Values.proxy "image" $images.proxy "flags" $proxyFlags "pullSecrets" $images.pullSecrets) }}
    {{- include "toolcell.upstreamLogin" (dict "pod" .spec.template.spec "upstream" ($.Values.proxy.upstream | default dict)) }}
  {{- else if and (eq $id "Deployment/toolcell-store") $storeEnabled }}
    {{- include "toolcell.configureStore" (dict "deployment" . "values" $.Values.store "images" $images) }}
  {{- else if eq $id "Deployment/toolcell-gateway" }}
    {{- include "toolcell.configureGateway" (dict "deployment" . "values" $.Values.gateway "images" $images) }}
  {{- else if and (eq $id "Service/toolcell-gateway") ($.Values.gateway.tls).secretName }}
    {{- $_ := set (first .spec.ports) "appProtocol" "https" }}
  {{- else if and (eq .kind "CustomResourceDefinition") $.Values.crds.keep }}
    {{- $_ := merge .metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
  {{- end }}
  {{- if and (eq .kind "Deployment") (not $fixedIDs) }}
    {{- $pod := .spec.template.spec }}
    {{- $_ := set $pod "securityContext" (omit $pod.securityContext "runAsUser" "runAsGroup" "fsGroup" "supplementalGroups") }}
  {{- end }}
  {{- $unwantedRight := and (hasSuffix "-nonroot" .metadata.name) (not $fixedIDs) }}
  {{- $unwantedProxy := and (hasPrefix "toolcell-egress-proxy" .metadata.name) (not $.Values.proxy.enabled) }}
  {{- $unwantedStore := and (hasPrefix "toolcell-store" .metadata.name) (not $storeEnabled) }}
  {{- $boundByNamespace := and (eq $id "ClusterRoleBinding/toolcell-manager") $.Values.namespaces }}
  {{- if not (or (eq .kind "Namespace") $unwantedRight $unwantedProxy $unwantedStore $boundByNamespace) }}
---
{{ toYaml . }}
  {{- end }}
{{- end }}
