{{- /* With namespaces, the manager's ClusterRole is bound in each. Only its rules about cluster-scoped kinds hold everywhere. */ -}}
{{- if .Values.namespaces }}
{{- if has .Release.Namespace .Values.namespaces }}
  {{- fail "nothing runs in Toolcell's own namespace; remove it from namespaces" }}
{{- end }}
{{- $rules := list }}
{{- range include "toolcell.objects" (dict "root" . "part" "default") | fromJsonArray }}
  {{- if and (eq .kind "ClusterRole") (eq .metadata.name "toolcell-manager") }}
    {{- range $rule := .rules }}
      {{- range $rule.resources }}
        {{- if has . (list "namespaces" "customresourcedefinitions" "toolpolicies" "tokenreviews" "subjectaccessreviews" "validatingadmissionpolicies" "validatingadmissionpolicybindings") }}
          {{- $rules = append $rules (set (deepCopy $rule) "resources" (list .)) }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: toolcell-manager-cluster
  labels: {app.kubernetes.io/part-of: toolcell}
rules:
{{ toYaml $rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: toolcell-manager-cluster
  labels: {app.kubernetes.io/part-of: toolcell}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: toolcell-manager-cluster}
subjects:
- {kind: ServiceAccount, name: toolcell-manager, namespace: {{ quote .Release.Namespace }}}
{{- range .Values.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: toolcell-manager
  namespace: {{ quote . }}
  labels: {app.kubernetes.io/part-of: toolcell}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: toolcell-manager}
subjects:
- {kind: ServiceAccount, name: toolcell-manager, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
