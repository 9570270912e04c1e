{{- $embedded := eq .Values.backend "embedded" -}}
{{- $postgres := eq .Values.backend "postgres" -}}
{{- $name := include "podvigil.name" . -}}
{{- if and $embedded (gt (int .Values.replicas) 1) -}}
  {{- fail "the embedded backend keeps its table on one volume, so it runs one replica; for more, set backend to postgres or aws" -}}
{{- end -}}
apiVersion: apps/v1
{{- /* Unlike a Deployment, a StatefulSet never has an old pod and a new one on the volume together. */}}
kind: {{ ternary "StatefulSet" "Deployment" $embedded }}
metadata:
  {{- include "podvigil.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "podvigil.selector" . | nindent 6 }}
  {{- if $embedded }}
  serviceName: {{ $name }}
  {{- /* In order, an upgrade that mends a bad config would wait for the broken pod to be ready. */}}
  podManagementPolicy: Parallel
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ quote .Values.persistence.size }} }
  {{- end }}
  {{- if $postgres }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  {{- end }}
  template:
    metadata:
      labels:
        {{- include "podvigil.labels" . | nindent 8 }}
      annotations:
        {{- /* The rest of the config is reloaded; only a change of this takes a restart. */}}
        podvigil.dev/cluster: {{ (include "podvigil.settings" . | fromJson).cluster | default "default" | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      {{- /* They would fill the environment with PODVIGIL_ variables that are not podvigil's. */}}
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- if and $postgres (not .Values.topologySpreadConstraints) }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "podvigil.selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: podvigil
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --config=/etc/podvigil/podvigil.yaml
            - --watch-config
            - --host=0.0.0.0
            - --port=7070
            - --log-level={{ .Values.logLevel }}
            - --backend={{ .Values.backend }}
            {{- if $embedded }}
            - --data=/data
            {{- end }}
            {{- if $postgres }}
            {{- /* The Service goes on sending connections for a moment after a pod is told to stop. */}}
            - --shutdown-delay=5s
            {{- end }}
          envFrom:
            - secretRef: { name: {{ include "podvigil.secretName" . | quote }} }
          env:
            - name: POD_NAMESPACE
              value: {{ .Release.Namespace | quote }}
            {{- /* Named as well, so that Kubernetes says so when the Secret lacks it and nothing else lets a caller in. */}}
            - name: PODVIGIL_TOKEN
              valueFrom:
                secretKeyRef: { name: {{ include "podvigil.secretName" . | quote }}, key: PODVIGIL_TOKEN{{ if include "podvigil.reviewsTokens" . }}, optional: true{{ end }} }
            {{- if $postgres }}
            - name: PODVIGIL_DATABASE_URL
              valueFrom:
                secretKeyRef: { name: {{ include "podvigil.secretName" . | quote }}, key: PODVIGIL_DATABASE_URL }
            {{- else if not $embedded }}
            {{- range $variable, $key := dict
              "AWS_REGION" "region"
              "PODVIGIL_TABLE" "table"
              "PODVIGIL_OBSERVATIONS_QUEUE_URL" "observationsQueueUrl"
              "PODVIGIL_REAP_QUEUE_URL" "reapQueueUrl"
              "PODVIGIL_ALERTS_QUEUE_URL" "alertsQueueUrl" }}
            - name: {{ $variable }}
              value: {{ get $.Values.aws $key | required (printf "the aws backend needs aws.%s" $key) | quote }}
            {{- end }}
            {{- if or .Values.aws.ciQueueUrl (include "podvigil.settings" . | fromJson).ci }}
            - name: PODVIGIL_CI_QUEUE_URL
              value: {{ .Values.aws.ciQueueUrl | required "a config with ci needs aws.ciQueueUrl on the aws backend" | quote }}
            {{- end }}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: http, containerPort: 7070 }
          {{- /*
          /readyz gates only the start. It also fails while the API server is out of reach, and as the readiness
          probe it would empty the Service just when picks should go on, unconfirmed.
          */}}
          startupProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: {{ div .Values.startupSeconds 2 }}
          readinessProbe:
            httpGet: { path: /servingz, port: http }
            periodSeconds: 3
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/podvigil, readOnly: true }
            {{- if $embedded }}
            - { name: data, mountPath: /data }
            {{- end }}
            {{- if .Values.databaseCaSecret }}
            - { name: database-ca, mountPath: /etc/podvigil-database, readOnly: true }
            {{- end }}
      volumes:
        - name: config
          configMap: { name: {{ $name }} }
        {{- with .Values.databaseCaSecret }}
        - name: database-ca
          {{- /* The Secret may hold the authority's key too. */}}
          secret: { secretName: {{ quote . }}, items: [{ key: ca.crt, path: ca.crt }] }
        {{- end }}
