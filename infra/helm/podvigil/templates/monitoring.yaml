{{- /* --reuse-values brings no default for a value that the last release lacked. */ -}}
{{- $monitor := .Values.serviceMonitor | default dict -}}
{{- $rule := .Values.prometheusRule | default dict -}}
{{- $name := include "podvigil.name" . -}}
{{- $labels := include "podvigil.labels" . | fromYaml -}}
{{- if $monitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (dict) $labels ($monitor.labels | default dict) | toJson }}
spec:
  selector:
    matchLabels:
      {{- include "podvigil.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ $monitor.interval | default "30s" | quote }}
{{- end }}
{{- if $rule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (dict) $labels ($rule.labels | default dict) | toJson }}
spec:
  {{- .Files.Get "files/rules.yaml" | replace "job=\"podvigil\"" (printf "job=%q,namespace=%q" $name .Release.Namespace) | nindent 2 }}
{{- end }}
