{{- /* The namespaces for each `where` of files/rights.json, which podvigil doctor reads too. "*" is the whole cluster. */ -}}
{{- $where := dict "cluster" (list "*") "held" (include "podvigil.holding" . | fromJsonArray) -}}
{{- $_ := set $where "marked" $where.held -}}
{{- range $pool := include "podvigil.pools" . | fromJsonArray -}}
  {{- $reaps := eq (get (.reap | default dict) "mode") "on" -}}
  {{- range $name, $applies := dict
    "watched" true
    "owned" $.Values.readOwners
    "reaped" $reaps
    "marked" .protect
    "explained" (or $reaps .explainOnOwner)
    "logged" (or (not (hasKey . "logTail")) .logTail)
  -}}
    {{- if $applies }}{{ $_ := set $where $name (concat (get $where $name | default list) $pool.namespaces) }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- if not (or (has "*" $where.watched) (has "default" $where.watched)) }}{{ $_ := set $where "nodeEvents" (list "default") }}{{ end -}}
{{- if include "podvigil.reviewsTokens" . }}{{ $_ := set $where "reviewed" (list "*") }}{{ end -}}

{{- $rulesByScope := dict -}}
{{- range $right := .Files.Get "files/rights.json" | fromJsonArray -}}
  {{- $in := get $where $right.where | default list -}}
  {{- $rule := dict "apiGroups" (list (get $right "group")) "resources" (list $right.resource) "verbs" $right.verbs -}}
  {{- range ternary (list "*") (uniq $in) (has "*" $in) -}}
    {{- $_ := set $rulesByScope . (append (get $rulesByScope . | default list) $rule) -}}
  {{- end -}}
{{- end -}}

{{- /* These live outside the release's namespace, where two releases of one name could meet. */ -}}
{{- $name := printf "%s:%s" (include "podvigil.name" .) .Release.Namespace -}}
{{- range $scope, $rules := $rulesByScope }}
{{- $kind := ternary "ClusterRole" "Role" (eq $scope "*") }}
{{- $metadata := dict "name" $name "labels" (include "podvigil.labels" $ | fromYaml) }}
{{- if ne $scope "*" }}{{ $_ := set $metadata "namespace" $scope }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- range $rules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ include "podvigil.name" $ }}, namespace: {{ quote $.Release.Namespace }} }
{{- end }}
