apiVersion: v2
name: podvigil
description: "Looks after Kubernetes runner pods: picks live ones, explains dead ones, reaps them and alerts."
type: application
version: 0.2.0
appVersion: 0.2.0
