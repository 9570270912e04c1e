# yaml-language-server: $schema=../podvigil.schema.json
cluster: prod
pools:
  builders:
    namespace: ci
    preset: buildx
    selector: app=buildkit
    maxLeasesPerPod: 4
    holdDrains: 4m # With the pods' grace period, it must stay under the 15 minutes that EKS gives a node to drain.
    protect: true
  training:
    namespace: [ml, ml-staging]
    preset: skypilot
    startTimeout: 30m
  terraform:
    namespace: "*"
    preset: tofu-controller
    reap:
      mode: on
alerts:
  - name: ops
    type: slack
    url: ${SLACK_URL}
