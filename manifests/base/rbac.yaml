# Written by `make manifests`. Edit manifests/helm/trainguard/templates/rbac.yaml instead.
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
  # Whether Kueue could ever admit a job: its queues, and what it reads to count a job's requests.
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, clusterqueues, cohorts, resourceflavors, topologies, workloadpriorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses]
    verbs: [get, list, watch]
  # Whether Kueue manages a kind. With a name, list and watch need the field selector metadata.name.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [kueue-mutating-webhook-configuration]
    verbs: [get, list, watch]
  # Warnings, for those who never see the answer to their request.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
# These two are bound to nobody. They let a user's `check`, `plan` and `scan` find the install, and read its policy.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trainguard-policy-reader
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [trainguard]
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
    namespace: trainguard-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trainguard-policy-reader
  namespace: trainguard-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [trainguard]
    verbs: [get]
  # Its arguments and variables may set the mode.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [trainguard]
    verbs: [get]
