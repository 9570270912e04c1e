{{- /* The same rights as cli/commands/doctor/rights.ts, which a test holds this to. "*" stands for the whole cluster. */ -}}
{{- $watched := list -}}
{{- $reaping := list -}}
{{- $protected := list -}}
{{- $holding := include "podvigil.holding" . | fromJsonArray -}}
{{- $logged := list -}}
{{- $explained := list -}}
{{- range include "podvigil.pools" . | fromJsonArray -}}
  {{- $namespaces := ternary .namespace (list .namespace) (kindIs "slice" .namespace) -}}
  {{- $watched = concat $watched $namespaces -}}
  {{- if eq (get (.reap | default dict) "mode") "on" }}{{ $reaping = concat $reaping $namespaces }}{{ end -}}
  {{- if .explainOnOwner }}{{ $explained = concat $explained $namespaces }}{{ end -}}
  {{- if .protect }}{{ $protected = concat $protected $namespaces }}{{ end -}}
  {{- if or (not (hasKey . "logTail")) .logTail }}{{ $logged = concat $logged $namespaces }}{{ end -}}
{{- end -}}

{{- /* On unless it is turned off: --reuse-values brings no default for a value that the last release lacked. */ -}}
{{- $owned := ternary (list) $watched (eq (toString .Values.readOwners) "false") -}}

{{- $reviewed := ternary (list "*") (list) (hasKey (.Values.config.auth | default dict) "kubernetes") -}}

{{- /* Events about nodes are filed in `default`. */ -}}
{{- $rights := list
  (dict "resource" "pods" "verbs" (list "get" "list" "watch") "in" $watched)
  (dict "resource" "pods" "verbs" (list "delete") "in" $reaping)
  (dict "resource" "pods" "verbs" (list "patch") "in" (concat $protected $holding))
  (dict "resource" "pods/log" "verbs" (list "get") "in" $logged)
  (dict "resource" "events" "verbs" (list "list" "watch") "in" (append $watched "default"))
  (dict "resource" "events" "verbs" (list "create") "in" (concat $reaping $explained))
  (dict "resource" "nodes" "verbs" (list "get" "list" "watch") "in" (list "*"))
  (dict "group" "policy" "resource" "poddisruptionbudgets" "verbs" (list "list") "in" $holding)
  (dict "group" "batch" "resource" "jobs" "verbs" (list "get" "list" "watch") "in" $owned)
  (dict "group" "kueue.x-k8s.io" "resource" "workloads" "verbs" (list "get" "list" "watch") "in" $owned)
  (dict "group" "actions.github.com" "resource" "ephemeralrunners" "verbs" (list "get" "list" "watch") "in" $owned)
  (dict "group" "authentication.k8s.io" "resource" "tokenreviews" "verbs" (list "create") "in" $reviewed)
  (dict "group" "authorization.k8s.io" "resource" "subjectaccessreviews" "verbs" (list "create") "in" $reviewed)
-}}
{{- $rulesByScope := dict -}}
{{- range $right := $rights -}}
  {{- $rule := dict "apiGroups" (list (get $right "group")) "resources" (list $right.resource) "verbs" $right.verbs -}}
  {{- range ternary (list "*") (uniq $right.in) (has "*" $right.in) -}}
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
