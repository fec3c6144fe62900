{{/* toolcell.storeEnabled returns "true" or nothing. Values that were reused from a chart without a store have no store. */}}
{{- define "toolcell.storeEnabled" -}}
  {{- if (.Values.store | default dict).enabled -}}
    {{- if not .Values.images.store -}}
      {{- fail "the store needs images.store; upgrade with --reset-then-reuse-values in place of --reuse-values" -}}
    {{- end -}}
    true
  {{- end -}}
{{- end -}}

{{/* toolcell.storeFlags returns, as JSON, the flags that the store's values stand for. */}}
{{- define "toolcell.storeFlags" -}}
  {{- $given := .flags | default dict -}}
  {{- $bucket := .bucket | default dict -}}
  {{- $bucketFlags := dict "bucket" "name" "bucket-prefix" "prefix" "bucket-endpoint" "endpoint" "bucket-region" "region" "bucket-path-style" "pathStyle" -}}
  {{- $flags := dict -}}
  {{- range $flag, $value := $bucketFlags -}}
    {{- if hasKey $given $flag -}}
      {{- fail (printf "set store.bucket.%s in place of store.flags.%s" $value $flag) -}}
    {{- end -}}
    {{- with get $bucket $value -}}
      {{- $_ := set $flags $flag . -}}
    {{- end -}}
  {{- end -}}
  {{- if and (not $bucket.name) (or $flags $bucket.credentialsSecret) -}}
    {{- fail "store.bucket needs a name" -}}
  {{- end -}}
  {{- if and $bucket.name .claim -}}
    {{- fail "set store.claim or store.bucket, not both" -}}
  {{- end -}}
  {{- if hasKey $given "capacity" -}}
    {{- fail "set store.capacity in place of store.flags.capacity" -}}
  {{- end -}}
  {{- range list "bind-address" "metrics-bind-address" "dir" "keys" -}}
    {{- if hasKey $given . -}}
      {{- fail (printf "store.flags.%s cannot be set: the store's Pod is built around its default" .) -}}
    {{- end -}}
  {{- end -}}
  {{- with .capacity -}}
    {{- $_ := set $flags "capacity" . -}}
  {{- end -}}
  {{- if and .claim (not (hasKey $given "sync")) -}}
    {{- $_ := set $flags "sync" "true" -}}
  {{- end -}}
  {{- toJson $flags -}}
{{- end -}}

{{/* toolcell.configureStore applies the store's values to its Deployment, in place. */}}
{{- define "toolcell.configureStore" -}}
  {{- $values := deepCopy .values -}}
  {{- $bucket := $values.bucket | default dict -}}
  {{- $flags := include "toolcell.storeFlags" $values | fromJson -}}
  {{- if has (toString $values.replicas) (list "auto" "<nil>") -}}
    {{- $_ := set $values "replicas" (empty $bucket.name | ternary 1 2) -}}
  {{- else if and (gt (int $values.replicas) 1) (not $bucket.name) -}}
    {{- fail "store.replicas above 1 needs store.bucket, since replicas cannot share a volume" -}}
  {{- end -}}
  {{- include "toolcell.configure" (dict "deployment" .deployment "values" $values "image" .images.store "flags" $flags "pullSecrets" .images.pullSecrets) -}}
  {{- if $bucket.name -}}
    {{- include "toolcell.storeInBucket" (dict "deployment" .deployment "bucket" $bucket) -}}
  {{- else -}}
    {{- include "toolcell.storeOnVolume" (dict "pod" .deployment.spec.template.spec "values" $values) -}}
  {{- end -}}
{{- end -}}

{{- define "toolcell.storeOnVolume" -}}
  {{- range .pod.volumes -}}
    {{- if and (eq .name "data") $.values.claim -}}
      {{- $_ := set (unset . "emptyDir") "persistentVolumeClaim" (dict "claimName" $.values.claim) -}}
    {{- else if and (eq .name "data") $.values.capacity -}}
      {{- $unit := regexFind "[MGT]i$" $.values.capacity -}}
      {{- $mebibytes := mul (trimSuffix $unit $.values.capacity | atoi) (get (dict "Mi" 1 "Gi" 1024 "Ti" 1048576) $unit) -}}
      {{- /* The same room above the capacity as in config/store. */ -}}
      {{- $_ := set .emptyDir "sizeLimit" (printf "%dMi" (add $mebibytes 4096)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- define "toolcell.storeInBucket" -}}
  {{- $pod := .deployment.spec.template.spec -}}
  {{- $container := first $pod.containers -}}
  {{- /* With rollingUpdate spelled out, Helm owns it, and removes it on a change back to a volume. */ -}}
  {{- $_ := set .deployment.spec "strategy" (dict "type" "RollingUpdate" "rollingUpdate" (dict "maxSurge" 1 "maxUnavailable" 0)) -}}
  {{- /* Keeps accepting until the nodes have dropped this replica from the Service. */ -}}
  {{- $_ = set $container "lifecycle" (dict "preStop" (dict "sleep" (dict "seconds" 3))) -}}
  {{- range $list, $owner := dict "volumes" $pod "volumeMounts" $container -}}
    {{- range get $owner $list -}}
      {{- if eq .name "data" -}}
        {{- $_ = set $owner $list (without (get $owner $list) .) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- with $secret := .bucket.credentialsSecret -}}
    {{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" -}}
      {{- $variable := dict "name" . "valueFrom" (dict "secretKeyRef" (dict "name" $secret "key" .)) -}}
      {{- $_ = set $container "env" (append ($container.env | default list) $variable) -}}
    {{- end -}}
  {{- end -}}
  {{- include "toolcell.trustCA" (dict "pod" $pod "bundle" (.bucket.caBundle | default dict)) -}}
{{- end -}}
