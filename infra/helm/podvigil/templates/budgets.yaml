{{- if .Values.createBudgets }}
{{- range without (include "podvigil.holding" . | fromJsonArray) "*" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- /* Two budgets on one pod make its eviction fail. With a fixed name, Helm refuses a second release's instead. */}}
  name: podvigil-busy
  namespace: {{ quote . }}
  labels:
    {{- include "podvigil.labels" $ | nindent 4 }}
spec:
  {{- /* More than there can be. maxUnavailable and percentages need an owner that can be scaled, which many runners lack. */}}
  minAvailable: 1000000
  selector:
    matchLabels: { podvigil.dev/busy: "true" }
{{- end }}
{{- end }}
