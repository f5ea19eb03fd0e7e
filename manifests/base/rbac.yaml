apiVersion: v1
kind: ServiceAccount
metadata:
  name: trainguard
  namespace: trainguard-system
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
  # A namespace's labels choose its policy. The rest tell whether a job's pods could start.
  - apiGroups: [""]
    resources: [namespaces, nodes, resourcequotas, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues]
    verbs: [get, list, watch]
  # Warnings, for those who never see the answer to their request.
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create]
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
    namespace: trainguard-system
