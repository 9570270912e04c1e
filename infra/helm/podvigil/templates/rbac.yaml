{{- /* The same rights as cli/commands/doctor/rights.ts, which a test holds this to. "*" stands for the whole cluster. */ -}}
{{- $watched := list -}}
{{- $reaping := list -}}
{{- $protected := list -}}
{{- $logged := list -}}
{{- range include "podvigil.pools" . | fromJsonArray -}}
  {{- $namespaces := ternary .namespace (list .namespace) (kindIs "slice" .namespace) -}}
  {{- $watched = concat $watched $namespaces -}}
  {{- if eq (get (.reap | default dict) "mode") "on" }}{{ $reaping = concat $reaping $namespaces }}{{ end -}}
  {{- if .protect }}{{ $protected = concat $protected $namespaces }}{{ end -}}
  {{- if or (not (hasKey . "logTail")) .logTail }}{{ $logged = concat $logged $namespaces }}{{ end -}}
{{- end -}}

{{- /* Events about nodes are filed in `default`. */ -}}
{{- $rights := list
  (dict "resource" "pods" "verbs" (list "get" "list" "watch") "in" $watched)
  (dict "resource" "pods" "verbs" (list "delete") "in" $reaping)
  (dict "resource" "pods" "verbs" (list "patch") "in" $protected)
  (dict "resource" "pods/log" "verbs" (list "get") "in" $logged)
  (dict "resource" "events" "verbs" (list "list" "watch") "in" (append $watched "default"))
  (dict "resource" "events" "verbs" (list "create") "in" $reaping)
  (dict "resource" "nodes" "verbs" (list "get" "list" "watch") "in" (list "*"))
-}}
{{- $rulesByScope := dict -}}
{{- range $right := $rights -}}
  {{- $rule := dict "apiGroups" (list "") "resources" (list $right.resource) "verbs" $right.verbs -}}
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
