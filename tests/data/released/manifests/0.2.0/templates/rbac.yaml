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
  # The runtime that a TrainJob names, the job behind a write to /scale, and the object that an Event is about.
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs, trainingruntimes, clustertrainingruntimes]
    verbs: [get]
  - apiGroups: [kubeflow.org]
    resources: [tfjobs, pytorchjobs, mpijobs, xgboostjobs, paddlejobs, jaxjobs, mxjobs]
    verbs: [get]
  - apiGroups: [tensorflow.org]
    resources: [tfjobs]
    verbs: [get]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [get]
  # A namespace's labels choose its policy. The rest tell whether a job's pods could start.
  - apiGroups: [""]
    resources: [namespaces, nodes, resourcequotas, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues]
    verbs: [get, list, watch]
  # Warnings, for those who never see the answer to their request.
  - apiGroups: [""]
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
    namespace: {{ include "trainguard.namespace" . }}
