# The right to create pods. Apply it only once the guard is seen to work, as `make rehearsal` does.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - binding.yaml
