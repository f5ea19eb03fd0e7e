apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: trainguard-system
resources:
  - namespace.yaml
  - rbac.yaml
  - certificates.yaml
  - config.yaml
  - deployment.yaml
  - service.yaml
  - webhooks.yaml
