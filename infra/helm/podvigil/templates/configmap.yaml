apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "podvigil.metadata" . | nindent 2 }}
data:
  podvigil.yaml: |
    {{- include "podvigil.config" . | nindent 4 }}
    {{- include "podvigil.checkConfig" . }}
