# Written by `make manifests`. Edit manifests/helm/trainguard/templates/namespace.yaml instead.
apiVersion: v1
kind: Namespace
metadata:
  name: trainguard-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
