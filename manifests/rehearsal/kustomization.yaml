# The install's second step, on top of any overlay. Needs Kubernetes 1.30.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# kubectl applies and deletes in this one order. The right needs both the role and its binding, so with the guard
# between them it is granted last and removed first. A kustomization that includes this one must repeat sortOptions.
sortOptions:
  order: fifo
resources:
  - role.yaml
  - guard.yaml
  - flow-control.yaml
  - role-binding.yaml
