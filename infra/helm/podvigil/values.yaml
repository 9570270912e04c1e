image:
  # A released chart names its own. From a checkout, build infra/Dockerfile and push it to your registry.
  repository: podvigil
  # The chart's appVersion by default.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The text of a podvigil.yaml, as it is: --set-file configFile=podvigil.yaml
configFile: ""

# The config as values, in place of configFile. Helm merges a map of pools across -f files, but sorts it. So pools that
# share a namespace must be a list, each with a `name`. With no pools there is one, `default`, over the release's namespace.
config: {}
#  pools:
#    builders:
#      namespace: ci
#      selector: app=runner
#      reap: { mode: "on" }
#  alerts:
#    - name: ops
#      type: slack
#      url: ${OPS_URL}

# These two need the Prometheus Operator. `labels` are for the selectors of your Prometheus.
serviceMonitor:
  enabled: false
  interval: 30s
  # The key of the Secret that Prometheus sends as its token.
  tokenKey: PODVIGIL_CLIENT_TOKEN
  # In place of that, a file in Prometheus' own pod, such as a projected token for auth.kubernetes.
  tokenFile: ""
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A Secret that you make, named like the Service by default. It holds PODVIGIL_TOKEN, and may hold
# PODVIGIL_CLIENT_TOKEN and each ${NAME} of the config.
secretName: ""

# Grants the right to read Jobs, Kueue's Workloads and ARC's EphemeralRunners in the pools' namespaces.
readOwners: true

# Makes the PodDisruptionBudget podvigil-busy in each namespace of a pool with holdDrains. Turn it off if that budget
# comes from elsewhere, such as another release, and for the length of an AKS upgrade, which it may keep from starting.
createBudgets: true

# TCP gateways to pools; see docs/gateway.md. They need PODVIGIL_CLIENT_TOKEN in the Secret.
gateways: []
#  - pool: builders
#    keyFrom: source
#    tlsSecret: builders-tls

# embedded: one replica on a volume. aws: any number, on DynamoDB and SQS. postgres: any number, on the database
# that PODVIGIL_DATABASE_URL in the Secret names.
backend: embedded
replicas: 1
logLevel: info

# For the embedded backend. Kubernetes lets neither change after the first install.
persistence:
  size: 2Gi
  # The cluster's default if empty.
  storageClass: ""

# For the postgres backend: a Secret whose ca.crt is mounted as /etc/podvigil-database/ca.crt, for the URL's sslrootcert.
databaseCaSecret: ""

# For the aws backend.
aws:
  region: ""
  table: ""
  observationsQueueUrl: ""
  reapQueueUrl: ""
  alertsQueueUrl: ""
  # Only for a config with `ci`.
  ciQueueUrl: ""

serviceAccount:
  # Such as eks.amazonaws.com/role-arn.
  annotations: {}

service:
  type: ClusterIP
  port: 7070
  annotations: {}

# How long a new pod may take to catch up with the cluster before it is restarted.
startupSeconds: 600

resources:
  requests: { cpu: 100m, memory: 256Mi }

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }

# More variables, as in a container's `env`.
env: []
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# With the postgres backend, replicas prefer different nodes and zones unless this says otherwise.
topologySpreadConstraints: []
