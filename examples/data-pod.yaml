# Holds the embedded backend's volume while the service is stopped. docs/operations.md has the steps.
apiVersion: v1
kind: Pod
metadata: { name: podvigil-data }
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  terminationGracePeriodSeconds: 1
  securityContext:
    runAsNonRoot: true
    fsGroup: 1000
    seccompProfile: { type: RuntimeDefault }
  containers:
    - name: podvigil
      image: PODVIGIL_IMAGE
      command: [sleep, "86400"]
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
      volumeMounts: [{ name: data, mountPath: /data }]
  volumes:
    - name: data
      persistentVolumeClaim: { claimName: data-podvigil-0 }
