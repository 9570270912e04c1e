# yaml-language-server: $schema=../podvigil.schema.json
cluster: prod
pools:
  builders:
    namespace: ci
    preset: buildx
    selector: app=buildkit
    maxLeasesPerPod: 4
    holdDrains: 1h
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
