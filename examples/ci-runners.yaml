# yaml-language-server: $schema=../podvigil.schema.json
pools:
  gitlab:
    namespace: gitlab-runners
    preset: gitlab
    holdDrains: 10m # EKS fails an upgrade that waits 15 minutes for a node, and AKS one that waits 30.
    reap: { mode: on }
  github:
    namespace: arc-runners
    preset: arc
    holdDrains: 10m
alerts:
  - name: platform
    type: slack
    url: ${SLACK_URL}
    causes: [oom-killed, evicted, preempted, node-lost, node-shutdown, node-fault, unschedulable, image-pull]
