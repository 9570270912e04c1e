# The chart's values for this pool, with a gateway that the pods of namespace ci may use. See docs/buildkit.md.
config:
  pools:
    - name: builders
      namespace: ci
      preset: buildx
      selector: app=buildkit
      maxLeasesPerPod: 4
      holdDrains: 4m # The preStop hook then waits 10 minutes more. EKS fails an upgrade after 15 in all.
      protect: true
gateways:
  - pool: builders
    keyFrom: source
    wait: 15m
    trustedNetwork: true
    allowFrom:
      - namespaceSelector:
          matchLabels: { kubernetes.io/metadata.name: ci }
