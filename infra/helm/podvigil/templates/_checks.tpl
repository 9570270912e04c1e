{{/* What can go wrong only in a chart. The config's own rules are in values.schema.json and in podvigil. */}}

{{- define "podvigil.checkSecrets" -}}
{{- range $i, $system := (include "podvigil.settings" . | fromJson).ci -}}
  {{- range $key, $value := dict "token" $system.token "app.privateKey" ($system.app | default dict).privateKey -}}
    {{- if regexReplaceAll "\\$\\{\\w+\\}" ($value | default "" | toString) "" | trim -}}
      {{- fail (printf "the config's ci[%d].%s would be readable in a ConfigMap: write ${NAME}, and put NAME in the Secret %s" $i $key (include "podvigil.secretName" $)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range $i, $sink := (include "podvigil.settings" . | fromJson).alerts -}}
  {{- $isChat := has $sink.type (list "slack" "discord" "teams") -}}
  {{- range $key, $value := pick $sink "secret" "routingKey" "url" "urls" -}}
    {{- range ternary $value (list $value) (kindIs "slice" $value) | compact | toStrings -}}
      {{- $written := regexReplaceAll "\\$\\{\\w+\\}" . "" | trim -}}
      {{- $isSecret := ne $written "" -}}
      {{- if hasPrefix "url" $key -}}
        {{- $isSecret = or (and $isChat (not (contains "${" .))) (regexMatch "^[^/]*//[^/:]*:[^/@]+@|[?&][^=&]*=[^&]" $written) -}}
      {{- end -}}
      {{- if $isSecret -}}
        {{- fail (printf "the config's alerts[%d].%s would be readable in a ConfigMap: write ${NAME}, and put NAME in the Secret %s" $i $key (include "podvigil.secretName" $)) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Helm sorts the keys of a map, and the first pool that matches a pod wins. So a map's pools must not compete. */}}
{{- define "podvigil.checkOrder" -}}
{{- if kindIs "map" .Values.config.pools -}}
  {{- $pools := include "podvigil.pools" . | fromJsonArray -}}
  {{- range $pool := $pools -}}
    {{- range $other := $pools -}}
      {{- range $pool.namespaces -}}
        {{- if and (ne $pool.name $other.name) (or (eq . "*") (has . $other.namespaces)) -}}
          {{- fail (printf "the pools %s and %s share a namespace, so their order matters, and Helm sorts a map. Use --set-file configFile=FILE, or write config.pools as a list" $pool.name $other.name) -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/*
A Role in a missing namespace would fail the release halfway. `helm template` finds no namespace at all, not even
`default`, and a parent chart may be about to make them.
*/}}
{{- define "podvigil.checkNamespaces" -}}
{{- if and (not (contains "/charts/" .Template.Name)) (lookup "v1" "Namespace" "" "default") -}}
  {{- range $pool := include "podvigil.pools" . | fromJsonArray -}}
    {{- range without $pool.namespaces "*" $.Release.Namespace -}}
      {{- if not (lookup "v1" "Namespace" "" .) -}}
        {{- fail (printf "the namespace %s of pool %s does not exist, and nothing was changed. Correct it, or run: kubectl create namespace %s" . $pool.name .) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}
