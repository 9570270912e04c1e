# yaml-language-server: $schema=../podvigil.schema.json
pools:
  gitlab:
    namespace: gitlab-runners
    preset: gitlab
    reap: { mode: on }
  github:
    namespace: arc-runners
    preset: arc
    holdDrains: 2h
alerts:
  - name: platform
    type: slack
    url: ${SLACK_URL}
    causes: [oom-killed, evicted, preempted, node-lost, node-shutdown, node-fault, unschedulable, image-pull]
