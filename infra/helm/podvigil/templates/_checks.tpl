{{/* The mistakes that span several settings, which values.schema.json cannot see. */}}
{{- define "podvigil.checkConfig" -}}
{{- $pools := list -}}
{{- range $i, $pool := include "podvigil.pools" . | fromJsonArray -}}
  {{- $pools = append $pools $pool.name -}}
  {{- $selects := ternary (get $pool "selector" | toString | trim) (without (list (get $pool "preset")) "buildx" | join "") (hasKey $pool "selector") -}}
  {{- if and (eq (get ($pool.reap | default dict) "mode") "on") (not $selects) -}}
    {{- fail (printf "config.pools[%d].reap.mode: \"on\" needs a selector, so that reaping is limited to the pods you mean" $i) -}}
  {{- end -}}
{{- end -}}
{{- $needs := dict "pagerduty" "routingKey" "sns" "topicArn" "eventbridge" "eventBus" -}}
{{- $sinks := list -}}
{{- range $i, $sink := .Values.config.alerts -}}
  {{- if has $sink.name $sinks -}}
    {{- fail (printf "config.alerts[%d]: another sink is named %s" $i $sink.name) -}}
  {{- end -}}
  {{- $sinks = append $sinks $sink.name -}}
  {{- $key := get $needs $sink.type | default "url" -}}
  {{- if not (or (get $sink $key) (contains "${" $sink.type)) -}}
    {{- fail (printf "config.alerts[%d].%s: a %s sink needs this" $i $key $sink.type) -}}
  {{- end -}}
  {{- range $sink.pools -}}
    {{- if not (or (has . $pools) (contains "${" .)) -}}
      {{- fail (printf "config.alerts[%d].pools: there is no pool %s; the pools are %s" $i . (join ", " $pools)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}
