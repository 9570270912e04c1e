{{- if and (eq .Values.backend "postgres") (gt (int .Values.replicas) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "podvigil.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- /* A replica that cannot start must not hold up a drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "podvigil.selector" . | nindent 6 }}
{{- end }}
