# A starting point for AWS: copy it to podvigil.yaml, beside serverless.yml.
cluster: prod
pools:
  runners:
    namespace: ci
    selector: app=runner
    reap:
      mode: dry-run # `on` deletes failed pods, once podvigil-reap of rbac.yaml is bound in the namespace
alerts:
  - name: ops
    type: webhook
    # These two are read at run time from the secret STACK/sinks.
    url: ${OPS_URL}
    secret: ${OPS_SECRET}
