apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trainguard-rehearsal
rules:
  # RBAC cannot grant dry runs alone. The policy of the same name refuses every other create.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
