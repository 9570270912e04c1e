# A pool of BuildKit daemons whose builds outlive rollouts, scale-downs and drains. See docs/buildkit.md.
#   kubectl -n ci create secret generic podvigil-client --from-literal=token="$PODVIGIL_CLIENT_TOKEN"
#   kubectl apply -k examples/buildkit-pool
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ci
resources: [deployment.yaml, gateway.yaml]
configMapGenerator:
  - name: wait-until-idle
    files: [wait-until-idle.sh]
