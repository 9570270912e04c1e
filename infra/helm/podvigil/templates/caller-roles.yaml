{{- /* For podvigil's callers. They are bound nowhere: a team gets a RoleBinding, an operator a ClusterRoleBinding. */ -}}
{{- if include "podvigil.reviewsTokens" . }}
{{- $read := dict "apiGroups" (list "") "resources" (list "pods") "verbs" (list "get") -}}
{{- $logs := dict "apiGroups" (list "") "resources" (list "pods" "pods/log") "verbs" (list "get") -}}
{{- $use := dict "apiGroups" (list "podvigil.dev") "resources" (list "pools") "verbs" (list "use") -}}
{{- $operate := dict "apiGroups" (list "podvigil.dev") "resources" (list "pools") "verbs" (list "use" "operate") -}}
{{- range $role, $rules := dict "reader" (list $read) "user" (list $read $use) "operator" (list $logs $operate) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "%s:%s:%s" (include "podvigil.name" $) $.Release.Namespace $role | quote }}
  labels:
    {{- include "podvigil.labels" $ | nindent 4 }}
rules:
  {{- range $rules }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
{{- end }}
