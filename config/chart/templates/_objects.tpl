{{/*
toolcell.objects returns, as JSON, the objects of generated/<part>.yaml in the release's namespace.
The name is replaced in JSON, where a namespace such as "2024" stays a string.
*/}}
{{- define "toolcell.objects" -}}
  {{- $objects := list -}}
  {{- range .root.Files.Get (printf "generated/%s.yaml" .part) | splitList "\n---\n" -}}
    {{- $objects = append $objects (fromYaml .) -}}
  {{- end -}}
  {{- toJson $objects | replace "toolcell-system" .root.Release.Namespace -}}
{{- end -}}

{{/* toolcell.configure applies the values of the manager, the proxy, the store or the gateway to its Deployment, in place. */}}
{{- define "toolcell.configure" -}}
  {{- $pod := .deployment.spec.template.spec -}}
  {{- $container := first $pod.containers -}}
  {{- $_ := set .deployment.spec "replicas" .values.replicas -}}
  {{- $_ = set $container "image" .image -}}
  {{- $_ = mergeOverwrite $container.resources (.values.resources | default dict) -}}
  {{- with .values.env -}}
    {{- $_ = set $container "env" (concat ($container.env | default list) .) -}}
  {{- end -}}
  {{- $flags := merge (dict) .flags (.values.flags | default dict) -}}
  {{- $args := list -}}
  {{- range $container.args -}}
    {{- if not (hasKey $flags (trimPrefix "--" . | splitList "=" | first)) -}}
      {{- $args = append $args . -}}
    {{- end -}}
  {{- end -}}
  {{- range $name, $value := $flags -}}
    {{- /* Printed as it is, a large number would have an exponent. */ -}}
    {{- $args = append $args (printf "--%s=%s" $name (kindIs "string" $value | ternary $value (toJson $value))) -}}
  {{- end -}}
  {{- with $args -}}
    {{- $_ = set $container "args" . -}}
  {{- end -}}
  {{- range .pullSecrets -}}
    {{- $_ = set $pod "imagePullSecrets" (append ($pod.imagePullSecrets | default list) (dict "name" .)) -}}
  {{- end -}}
{{- end -}}
