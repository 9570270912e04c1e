# What the functions may do in the cluster. On EKS their roles join the group `podvigil`; elsewhere, the stored
# kubeconfig holds a token of the ServiceAccount.
apiVersion: v1
kind: Namespace
metadata: { name: podvigil }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: lambda, namespace: podvigil }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: podvigil-watch }
rules:
  - { apiGroups: [""], resources: [pods, nodes, events], verbs: [get, list, watch] }
  - { apiGroups: [""], resources: [pods/log], verbs: [get] }
  # Optional: what a pod's owners know of it. A rule for an API that the cluster lacks does no harm.
  - { apiGroups: [batch], resources: [jobs], verbs: [get, list, watch] }
  - { apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [get, list, watch] }
  - { apiGroups: [actions.github.com], resources: [ephemeralrunners], verbs: [get, list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: podvigil-watch }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podvigil-watch }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: podvigil }
  - { kind: ServiceAccount, name: lambda, namespace: podvigil }
---
# Bound nowhere: add a RoleBinding in each namespace whose pool has `reap.mode: on`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: podvigil-reap }
rules:
  - { apiGroups: [""], resources: [pods], verbs: [delete] }
  - { apiGroups: [""], resources: [events], verbs: [create] }
---
# The same for `protect: true` or `holdDrains`. The latter also needs the PodDisruptionBudget of docs/drains.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: podvigil-protect }
rules:
  - { apiGroups: [""], resources: [pods], verbs: [patch] }
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list] }
---
# The same for `explainOnOwner: true`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: podvigil-explain }
rules:
  - { apiGroups: [""], resources: [events], verbs: [create] }
