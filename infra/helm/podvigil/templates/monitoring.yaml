{{- $monitor := .Values.serviceMonitor -}}
{{- $rule := .Values.prometheusRule -}}
{{- $name := include "podvigil.name" . -}}
{{- $labels := include "podvigil.labels" . | fromYaml -}}
{{- if $monitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (dict) $labels $monitor.labels | toJson }}
spec:
  selector:
    matchLabels:
      {{- include "podvigil.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ quote $monitor.interval }}
      {{- if $monitor.tokenFile }}
      bearerTokenFile: {{ quote $monitor.tokenFile }}
      {{- else }}
      {{- /* `helm template` sees no Secret. */}}
      {{- $secretName := include "podvigil.secretName" . }}
      {{- $secret := lookup "v1" "Secret" .Release.Namespace $secretName }}
      {{- if and $secret (not (hasKey ($secret.data | default dict) $monitor.tokenKey)) }}
        {{- fail (printf "Prometheus needs a token for /metrics: put %s in the Secret %s, or set serviceMonitor.tokenFile" $monitor.tokenKey $secretName) }}
      {{- end }}
      authorization:
        credentials:
          name: {{ quote $secretName }}
          key: {{ quote $monitor.tokenKey }}
      {{- end }}
{{- end }}
{{- if $rule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (dict) $labels $rule.labels | toJson }}
spec:
  {{- .Files.Get "files/rules.yaml" | replace "job=\"podvigil\"" (printf "job=%q,namespace=%q" $name .Release.Namespace) | nindent 2 }}
{{- end }}
