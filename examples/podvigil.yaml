# yaml-language-server: $schema=../podvigil.schema.json
cluster: prod
pools:
  builders:
    namespace: ci
    preset: buildx
    selector: app=buildkit
    maxLeasesPerPod: 4
    holdDrains: 10m # EKS fails an upgrade that waits 15 minutes for a node, and AKS one that waits 30.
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
