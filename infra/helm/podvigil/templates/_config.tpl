{{/*
The pools as a JSON list. What decides a right must be plain here: a ${NAME} would be filled in too late.
*/}}
{{- define "podvigil.pools" -}}
{{- $pools := .Values.config.pools | default (list (dict "name" "default" "namespace" .Release.Namespace)) | deepCopy -}}
{{- if not (kindIs "slice" $pools) -}}
  {{- fail "config.pools must be a list, each pool with a `name`: Helm sorts the keys of a map, and the first pool that matches a pod wins" -}}
{{- end -}}
{{- $names := list -}}
{{- range $i, $pool := $pools -}}
  {{- $path := printf "config.pools[%d]" $i -}}
  {{- if or (not (kindIs "map" $pool)) (not $pool.name) (kindIs "bool" $pool.name) -}}
    {{- fail (printf "%s needs a name" $path) -}}
  {{- end -}}
  {{- $_ := set $pool "name" (toJson $pool.name | trimAll "\"") -}}
  {{- if has $pool.name $names -}}
    {{- fail (printf "%s: another pool is named %s" $path $pool.name) -}}
  {{- end -}}
  {{- $names = append $names $pool.name -}}

  {{- if ne (toString $pool.namespace) "*" -}}
    {{- range (ternary $pool.namespace (list $pool.namespace) (kindIs "slice" $pool.namespace)) | default (list "") -}}
      {{- if not (and (kindIs "string" .) (regexMatch "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$" .)) -}}
        {{- fail (printf "%s.namespace must be a namespace, a list of them, or \"*\"" $path) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}

  {{- $reap := $pool.reap | default dict -}}
  {{- if not (kindIs "map" $reap) -}}
    {{- fail (printf "%s.reap must be a map, such as { mode: \"on\" }" $path) -}}
  {{- end -}}
  {{- /* Helm reads a bare on or off as a boolean. */ -}}
  {{- if kindIs "bool" $reap.mode -}}
    {{- $_ := set $reap "mode" (ternary "on" "off" $reap.mode) -}}
  {{- end -}}
  {{- if not (has ($reap.mode | default "dry-run") (list "off" "dry-run" "on")) -}}
    {{- fail (printf "%s.reap.mode must be off, dry-run or on" $path) -}}
  {{- end -}}
  {{- range $key := list "protect" "explainOnOwner" -}}
    {{- if and (hasKey $pool $key) (not (kindIs "bool" (get $pool $key))) -}}
      {{- fail (printf "%s.%s must be true or false" $path $key) -}}
    {{- end -}}
  {{- end -}}
  {{- if and (hasKey $pool "holdDrains") (not (regexMatch "^[0-9][0-9a-z.]*$" (toString $pool.holdDrains))) -}}
    {{- fail (printf "%s.holdDrains must be a duration, such as 1h" $path) -}}
  {{- end -}}
  {{- if kindIs "string" $pool.logTail -}}
    {{- fail (printf "%s.logTail must be a number" $path) -}}
  {{- end -}}
{{- end -}}
{{- toJson $pools -}}
{{- end -}}

{{/* The namespaces of the pools that hold drains, each once, as a JSON list. A duration of 0 or 0s is off. */}}
{{- define "podvigil.holding" -}}
{{- $namespaces := list -}}
{{- range include "podvigil.pools" . | fromJsonArray -}}
  {{- if regexMatch "[1-9]" (toString .holdDrains) -}}
    {{- $namespaces = concat $namespaces (ternary .namespace (list .namespace) (kindIs "slice" .namespace)) -}}
  {{- end -}}
{{- end -}}
{{- toJson (uniq $namespaces) -}}
{{- end -}}

{{/* podvigil.yaml. Each pool is written on its own, which keeps their order. */}}
{{- define "podvigil.config" -}}
{{- range $i, $sink := .Values.config.alerts -}}
  {{- $isChat := has $sink.type (list "slack" "discord" "teams") -}}
  {{- range $key := list "secret" "routingKey" "url" -}}
    {{- $written := regexReplaceAll "\\$\\{\\w+\\}" (get $sink $key | toString) "" | trim -}}
    {{- $isSecret := ne $written "" -}}
    {{- if eq $key "url" -}}
      {{- $isSecret = or (and $isChat (not (contains "${" (toString $sink.url)))) (regexMatch "^[^/]*//[^/:]*:[^/@]+@|[?&][^=&]*=[^&]" $written) -}}
    {{- end -}}
    {{- if and (get $sink $key) $isSecret -}}
      {{- fail (printf "config.alerts[%d].%s would be readable in a ConfigMap: write ${NAME}, and put NAME in the Secret %s" $i $key (include "podvigil.secretName" $)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
pools:
{{- range include "podvigil.pools" . | fromJsonArray }}
  {{ quote .name }}:
    {{- omit . "name" | toYaml | nindent 4 }}
{{- end }}
{{- with omit .Values.config "pools" }}
{{ toYaml . }}
{{- end }}
{{- end -}}
