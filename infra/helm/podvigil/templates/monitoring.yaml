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
      {{- /* The token with the fewest rights that the Secret is seen to hold. `helm template` sees no Secret. */}}
      {{- $secretName := include "podvigil.secretName" . }}
      {{- $secret := lookup "v1" "Secret" .Release.Namespace $secretName }}
      {{- $held := $secret.data | default dict }}
      {{- if and $secret (include "podvigil.reviewsTokens" .) (not (or $monitor.tokenKey $held.PODVIGIL_CLIENT_TOKEN $held.PODVIGIL_TOKEN)) }}
        {{- fail (printf "Prometheus needs a token for /metrics: put PODVIGIL_CLIENT_TOKEN in the Secret %s, or set serviceMonitor.tokenFile" $secretName) }}
      {{- end }}
      authorization:
        credentials:
          name: {{ quote $secretName }}
          key: {{ $monitor.tokenKey | default (ternary "PODVIGIL_CLIENT_TOKEN" "PODVIGIL_TOKEN" (hasKey $held "PODVIGIL_CLIENT_TOKEN")) | quote }}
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
