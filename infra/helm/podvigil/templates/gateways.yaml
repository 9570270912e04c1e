{{- range $gateway := include "podvigil.gateways" . | fromJsonArray }}
{{- /* The service's own selector is the name podvigil and the instance, so these pods have another name. */}}
{{- $selector := dict "app.kubernetes.io/name" "podvigil-gateway" "app.kubernetes.io/instance" $.Release.Name "podvigil.dev/gateway" .name }}
{{- $labels := merge (deepCopy $selector) (include "podvigil.labels" $ | fromYaml) }}
{{- $metadata := dict "name" .fullName "namespace" $.Release.Namespace "labels" $labels }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  replicas: {{ int .replicas }}
  selector:
    matchLabels: {{ toJson $selector }}
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  template:
    metadata:
      labels: {{ toJson $labels }}
      {{- with .podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      terminationGracePeriodSeconds: {{ int .gracePeriodSeconds }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {{ toJson $.Values.podSecurityContext }}
      {{- with $.Values.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      {{- range $key := list "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $gateway $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ toJson $selector }}
      containers:
        - name: gateway
          image: {{ printf "%s:%s" $.Values.image.repository ($.Values.image.tag | default $.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args:
            - gateway
            - {{ printf "--pool=%s" .pool | quote }}
            - --url=http://{{ include "podvigil.name" $ }}.{{ $.Release.Namespace }}:{{ int $.Values.service.port }}
            - --host=0.0.0.0
            - --port=1234
            - --status-port=7071
            {{- /* It would learn this from the service, but may start while that is away. */}}
            {{- if .grpc }}
            - --grpc
            {{- end }}
            {{- with .keyFrom }}
            - --key-from={{ . }}
            {{- end }}
            {{- with .wait }}
            - {{ printf "--wait=%s" . | quote }}
            {{- end }}
            {{- if .trustedNetwork }}
            - --trusted-network
            {{- end }}
            {{- if .tlsSecret }}
            - --tls-cert=/etc/podvigil/tls/tls.crt
            - --tls-key=/etc/podvigil/tls/tls.key
            - --client-ca=/etc/podvigil/tls/ca.crt
            {{- end }}
            {{- if .podTlsSecret }}
            - --pod-cert=/etc/podvigil/pod-tls/tls.crt
            - --pod-key=/etc/podvigil/pod-tls/tls.key
            - --pod-ca=/etc/podvigil/pod-tls/ca.crt
            {{- end }}
            {{- range .args }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: PODVIGIL_CLIENT_TOKEN
              valueFrom:
                secretKeyRef: { name: {{ include "podvigil.secretName" $ | quote }}, key: PODVIGIL_CLIENT_TOKEN }
          ports:
            - { name: gateway, containerPort: 1234 }
            - { name: metrics, containerPort: 7071 }
          lifecycle:
            {{- /* Connections keep coming until every node has heard that the pod is going. */}}
            preStop:
              exec: { command: [sleep, "10"] }
          startupProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 10
            failureThreshold: 12
          resources: {{ toJson .resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
      {{- $secrets := dict "tls" .tlsSecret "pod-tls" .podTlsSecret }}
      {{- if or .tlsSecret .podTlsSecret }}
          volumeMounts:
            {{- range $name, $secret := $secrets }}
            {{- if $secret }}
            - { name: {{ $name }}, mountPath: /etc/podvigil/{{ $name }}, readOnly: true }
            {{- end }}
            {{- end }}
      volumes:
        {{- range $name, $secret := $secrets }}
        {{- if $secret }}
        - { name: {{ $name }}, secret: { secretName: {{ quote $secret }} } }
        {{- end }}
        {{- end }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- toYaml $metadata | nindent 2 }}
  {{- with .service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .service.type | default "ClusterIP" }}
  selector: {{ toJson $selector }}
  {{- if .keyFrom }}
  {{- /* Only the replica that has a client's connection knows which pod a second one must join. */}}
  sessionAffinity: ClientIP
  {{- end }}
  ports:
    - { name: tcp, port: {{ .service.port | default 1234 | int }}, targetPort: gateway }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ toJson $selector }}
{{- with .allowFrom }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ toJson $selector }}
  policyTypes: [Ingress]
  ingress:
    - from: {{ toJson . }}
      ports: [{ port: gateway }]
    - ports: [{ port: metrics }]
{{- end }}
{{- end }}
