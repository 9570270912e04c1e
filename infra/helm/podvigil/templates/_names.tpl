{{/* A StatefulSet's name must leave room for the hash in its pods' labels. */}}
{{- define "podvigil.name" -}}
{{- ternary .Release.Name (printf "%s-podvigil" .Release.Name) (contains "podvigil" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "podvigil.secretName" -}}
{{- .Values.secretName | default (include "podvigil.name" .) -}}
{{- end -}}

{{- define "podvigil.selector" -}}
app.kubernetes.io/name: podvigil
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "podvigil.labels" -}}
{{ include "podvigil.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "podvigil.metadata" -}}
name: {{ include "podvigil.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "podvigil.labels" . | nindent 2 }}
{{- end -}}
