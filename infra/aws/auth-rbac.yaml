# For `auth.kubernetes`, after rbac.yaml: the api function may ask Kubernetes about its callers.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: podvigil-review }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator" }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: podvigil }
  - { kind: ServiceAccount, name: lambda, namespace: podvigil }
---
# The roles for callers are bound nowhere: a team gets a RoleBinding, an operator a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: podvigil-reader }
rules:
  - { apiGroups: [""], resources: [pods], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: podvigil-user }
rules:
  - { apiGroups: [""], resources: [pods], verbs: [get] }
  - { apiGroups: [podvigil.dev], resources: [pools], verbs: [use] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: podvigil-operator }
rules:
  - { apiGroups: [""], resources: [pods, pods/log], verbs: [get] }
  - { apiGroups: [podvigil.dev], resources: [pools], verbs: [use, operate] }
