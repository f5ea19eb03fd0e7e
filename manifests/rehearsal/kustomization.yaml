# The rehearsal's guard and its unbound role, which grant nothing. `make rehearsal` applies this, and then grant/.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# So that `kubectl delete -k` removes the role before its guard.
sortOptions:
  order: fifo
resources:
  - rehearsal.yaml
