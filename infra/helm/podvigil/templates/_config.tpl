{{/* The config as a JSON map, from configFile or from config. */}}
{{- define "podvigil.settings" -}}
{{- $settings := .Values.config | default dict -}}
{{- with .Values.configFile -}}
  {{- if $settings -}}
    {{- fail "configFile and config are both set, and one would be lost; keep all of the config in one of them" -}}
  {{- end -}}
  {{- if contains "\x00" . -}}
    {{- fail "configFile must be saved as UTF-8" -}}
  {{- end -}}
  {{- $settings = fromYaml . -}}
  {{- if not (and $settings.pools (kindIs "map" $settings.pools)) -}}
    {{- fail "configFile is not a podvigil.yaml with pools. Pass it as --set-file configFile=FILE, and check it with podvigil config check FILE" -}}
  {{- end -}}
{{- end -}}
{{- toJson $settings -}}
{{- end -}}

{{/* The pools as a JSON list, each with its `name`, and with `namespaces` as a list. */}}
{{- define "podvigil.pools" -}}
{{- $given := (include "podvigil.settings" . | fromJson).pools | default (dict "default" (dict "namespace" .Release.Namespace)) -}}
{{- $pools := list -}}
{{- $names := list -}}
{{- range $key, $pool := $given -}}
  {{- $name := ternary $key $pool.name (kindIs "map" $given) | toJson | trimAll "\"" -}}
  {{- if has $name $names -}}
    {{- fail (printf "config.pools: another pool is named %s" $name) -}}
  {{- end -}}
  {{- $names = append $names $name -}}
  {{- $reap := $pool.reap | default dict -}}
  {{- /* Helm reads a bare on or off as a boolean. */ -}}
  {{- if kindIs "bool" $reap.mode -}}
    {{- $_ := set $reap "mode" (ternary "on" "off" $reap.mode) -}}
  {{- end -}}
  {{- range $setting, $value := set (pick $pool "namespace" "protect" "explainOnOwner" "holdDrains" "logTail") "reap.mode" $reap.mode -}}
    {{- if contains "${" (toJson $value) -}}
      {{- fail (printf "the %s of pool %s cannot be a ${NAME}, since the chart works out podvigil's rights from it" $setting $name) -}}
    {{- end -}}
  {{- end -}}
  {{- $namespace := required (printf "pool %s needs a namespace" $name) $pool.namespace -}}
  {{- $_ := set $pool "namespaces" (ternary $namespace (list $namespace) (kindIs "slice" $namespace) | toStrings) -}}
  {{- $pools = append $pools (set $pool "name" $name) -}}
{{- end -}}
{{- toJson $pools -}}
{{- end -}}

{{/* The namespaces of the pools that hold drains, each once, as a JSON list. A duration of 0 or 0s is off. */}}
{{- define "podvigil.holding" -}}
{{- $namespaces := list -}}
{{- range include "podvigil.pools" . | fromJsonArray -}}
  {{- if regexMatch "[1-9]" (toString .holdDrains) -}}
    {{- $namespaces = concat $namespaces .namespaces -}}
  {{- end -}}
{{- end -}}
{{- toJson (uniq $namespaces) -}}
{{- end -}}

{{/* Not empty if the config has auth.kubernetes. */}}
{{- define "podvigil.reviewsTokens" -}}
{{- if hasKey ((include "podvigil.settings" . | fromJson).auth | default dict) "kubernetes" }}true{{ end -}}
{{- end -}}

{{/* podvigil.yaml from `config`. Each pool is written on its own, which keeps their order. */}}
{{- define "podvigil.config" -}}
pools:
{{- range include "podvigil.pools" . | fromJsonArray }}
  {{ quote .name }}:
    {{- omit . "name" "namespaces" | toYaml | nindent 4 }}
{{- end }}
{{- range .Values.config.ci }}
  {{- if and .rerun (kindIs "bool" .rerun.mode) }}
    {{- $_ := set .rerun "mode" (ternary "on" "off" .rerun.mode) }}
  {{- end }}
{{- end }}
{{- with omit .Values.config "pools" }}
{{ toYaml . }}
{{- end }}
{{- end -}}
