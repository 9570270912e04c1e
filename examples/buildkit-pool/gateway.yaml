# Gives the chart's gateway (see values.yaml) the address tcp://builders.ci:1234.
apiVersion: v1
kind: Service
metadata:
  name: builders
spec:
  type: ExternalName
  externalName: podvigil-builders.podvigil.svc.cluster.local
---
# Only the gateway, and the pods of this namespace that use `podvigil run`, may reach a daemon.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: buildkit
spec:
  podSelector:
    matchLabels: { app: buildkit }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: podvigil }
          podSelector:
            matchLabels: { podvigil.dev/gateway: builders }
