{{/* The gateways as a JSON list, with their defaults. `fullName` is that of a gateway's objects. */}}
{{- define "podvigil.gateways" -}}
{{- $presets := dict -}}
{{- range include "podvigil.pools" . | fromJsonArray -}}
  {{- $_ := set $presets .name (.preset | default "") -}}
{{- end -}}
{{- $gateways := list -}}
{{- $names := list -}}
{{- range $i, $given := .Values.gateways -}}
  {{- $path := printf "gateways[%d]" $i -}}
  {{- /* A drain waits out the grace period, and EKS fails an upgrade after 15 minutes on one node. */ -}}
  {{- $gateway := dict "name" .pool "replicas" 2 "gracePeriodSeconds" 840 "service" dict
    "resources" (dict "requests" (dict "cpu" "100m" "memory" "128Mi")) -}}
  {{- /* Helm's merge would take a 0 or an empty list for no value. */ -}}
  {{- range list (pick $.Values "priorityClassName" "nodeSelector" "tolerations") $given -}}
    {{- range $key, $value := . -}}
      {{- $_ := set $gateway $key $value -}}
    {{- end -}}
  {{- end -}}
  {{- $fullName := printf "%s-%s" (include "podvigil.name" $) $gateway.name -}}
  {{- if not (hasKey $presets .pool) -}}
    {{- fail (printf "%s: the config has no pool named %s" $path .pool) -}}
  {{- end -}}
  {{- if not (regexMatch "^[a-z][-a-z0-9]{0,61}[a-z0-9]$" $fullName) -}}
    {{- fail (printf "%s.name must make a name for a Service, which %s is not" $path $fullName) -}}
  {{- end -}}
  {{- if has $fullName $names -}}
    {{- fail (printf "%s: another gateway is named %s" $path $gateway.name) -}}
  {{- end -}}
  {{- if not (or .tlsSecret .trustedNetwork) -}}
    {{- fail (printf "%s: whoever reaches a gateway can use its pods, so set tlsSecret or trustedNetwork" $path) -}}
  {{- end -}}
  {{- $names = append $names $fullName -}}
  {{- $_ := set $gateway "fullName" $fullName -}}
  {{- $_ := set $gateway "grpc" (eq (get $presets .pool) "buildx") -}}
  {{- $gateways = append $gateways $gateway -}}
{{- end -}}
{{- toJson $gateways -}}
{{- end -}}
