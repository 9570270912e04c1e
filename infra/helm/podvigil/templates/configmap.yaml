{{- include "podvigil.checkSecrets" . }}
{{- include "podvigil.checkOrder" . }}
{{- include "podvigil.checkNamespaces" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "podvigil.metadata" . | nindent 2 }}
data:
  {{- if .Values.configFile }}
  podvigil.yaml: {{ quote .Values.configFile }}
  {{- else }}
  podvigil.yaml: |
    {{- include "podvigil.config" . | nindent 4 }}
  {{- end }}
