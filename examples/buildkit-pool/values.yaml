# The chart's values for this pool, with a gateway that the pods of namespace ci may use. See docs/gateway.md.
config:
  pools:
    - name: builders
      namespace: ci
      preset: buildx
      selector: app=buildkit
      maxLeasesPerPod: 4
      holdDrains: 1h
      protect: true
gateways:
  - pool: builders
    keyFrom: source
    wait: 15m
    trustedNetwork: true
    allowFrom:
      - namespaceSelector:
          matchLabels: { kubernetes.io/metadata.name: ci }
