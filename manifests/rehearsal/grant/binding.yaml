# Written by `make manifests`. Edit manifests/helm/trainguard/templates/rehearsal-grant.yaml instead.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trainguard-rehearsal
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: trainguard-rehearsal
subjects:
- kind: ServiceAccount
  name: trainguard
  namespace: trainguard-system
