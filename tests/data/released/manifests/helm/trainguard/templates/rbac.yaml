apiVersion: v1
kind: ServiceAccount
metadata:
  name: trainguard
  namespace: {{ include "trainguard.namespace" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trainguard
rules:
  # The runtime that a TrainJob names.
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainingruntimes, clustertrainingruntimes]
    verbs: [get]
  # The job behind a write to /scale.
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, paddlejobs, jaxjobs]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trainguard
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: trainguard
subjects:
  - kind: ServiceAccount
    name: trainguard
    namespace: {{ include "trainguard.namespace" . }}
