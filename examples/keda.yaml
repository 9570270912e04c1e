# Scales examples/buildkit-pool from zero, by what podvigil's pool `builders` is asked for. See docs/drains.md.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: { name: podvigil, namespace: ci }
spec:
  secretTargetRef:
    - { parameter: token, name: podvigil-client, key: token }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: buildkit, namespace: ci }
spec:
  scaleTargetRef: { name: buildkit }
  minReplicaCount: 0
  maxReplicaCount: 20
  # The first build waits up to this many seconds before a pod is even made.
  pollingInterval: 5
  # A builder's cache goes with it, so the pool shrinks slowly. The first is for the last pod, the second for the rest.
  cooldownPeriod: 1200
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # An HPA ignores a change within 10%, so from 10 pods up, one more build may get no pod. Remove this line on a
        # cluster or a KEDA that lacks the field.
        scaleUp: { tolerance: 0 }
        scaleDown: { stabilizationWindowSeconds: 1200 }
  triggers:
    - type: metrics-api
      # desiredPods is already a number of pods, so each pod stands for 1.
      metricType: AverageValue
      metadata:
        url: http://podvigil.podvigil:7070/v1/pools/builders/demand
        valueLocation: desiredPods
        targetValue: "1"
        authMode: bearer
      authenticationRef: { name: podvigil }
