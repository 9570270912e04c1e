apiVersion: apps/v1
kind: Deployment
metadata:
  name: buildkit
spec:
  # There is no `replicas`, so that applying this again undoes neither `kubectl scale` nor an autoscaler.
  selector:
    matchLabels: { app: buildkit }
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  template:
    metadata:
      labels: { app: buildkit }
    spec:
      # The longest build that a rollout waits for. An idle pod still goes within seconds.
      terminationGracePeriodSeconds: 600
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: buildkitd
          # Pin a release of your choice.
          image: moby/buildkit:buildx-stable-1
          # Whoever reaches this port can run code in a privileged container. Limit it with a NetworkPolicy or TLS.
          args: [--addr=unix:///run/buildkit/buildkitd.sock, --addr=tcp://0.0.0.0:1234]
          ports:
            - { name: buildkit, containerPort: 1234 }
          securityContext: { privileged: true }
          env:
            - { name: PODVIGIL_URL, value: "http://podvigil.podvigil:7070" }
            - { name: PODVIGIL_TOKEN_FILE, value: /etc/podvigil/token }
            - { name: POD_NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
            - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: POD_UID, valueFrom: { fieldRef: { fieldPath: metadata.uid } } }
          lifecycle:
            preStop:
              exec: { command: [sh, /hooks/wait-until-idle.sh] }
          startupProbe:
            exec: { command: [buildctl, debug, workers] }
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 60
          # There is no liveness probe: one that times out under load would end every build on the pod.
          readinessProbe:
            tcpSocket: { port: buildkit }
          volumeMounts:
            - { name: cache, mountPath: /var/lib/buildkit }
            - { name: hooks, mountPath: /hooks, readOnly: true }
            - { name: token, mountPath: /etc/podvigil, readOnly: true }
      volumes:
        - { name: cache, emptyDir: {} }
        - { name: hooks, configMap: { name: wait-until-idle } }
        - { name: token, secret: { secretName: podvigil-client } }
