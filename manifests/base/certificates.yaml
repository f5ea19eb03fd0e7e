# Written by `make manifests`. Edit manifests/helm/trainguard/templates/certificates.yaml instead.
# Opaque and empty, so that a second apply keeps the keys that the replicas wrote.
apiVersion: v1
kind: Secret
metadata:
  name: trainguard-tls
  namespace: trainguard-system
type: Opaque
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trainguard-certificates
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [trainguard]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trainguard-certificates
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: trainguard-certificates
subjects:
  - kind: ServiceAccount
    name: trainguard
    namespace: trainguard-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trainguard-certificates
  namespace: trainguard-system
rules:
  # With a name, create allows only a server-side apply of this Secret, in case it is deleted.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [trainguard-tls]
    verbs: [get, update, patch, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: trainguard-certificates
  namespace: trainguard-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: trainguard-certificates
subjects:
  - kind: ServiceAccount
    name: trainguard
    namespace: trainguard-system
