{{- if not .Values.certManager.enabled }}
# Opaque and empty, so that a second apply keeps the keys that the replicas wrote.
apiVersion: v1
kind: Secret
metadata:
  name: trainguard-tls
  namespace: {{ include "trainguard.namespace" . }}
type: Opaque
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trainguard-certificates
  namespace: {{ include "trainguard.namespace" . }}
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
  namespace: {{ include "trainguard.namespace" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: trainguard-certificates
subjects:
  - kind: ServiceAccount
    name: trainguard
    namespace: {{ include "trainguard.namespace" . }}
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
    namespace: {{ include "trainguard.namespace" . }}
{{- end }}
