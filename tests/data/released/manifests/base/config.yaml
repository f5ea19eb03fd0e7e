# Running replicas pick up a change. docs/configuration.md lists the keys.
apiVersion: v1
kind: ConfigMap
metadata:
  name: trainguard
  namespace: trainguard-system
data:
  config.yaml: |
    exemptNamespaces: []
    mode: enforce
    rules: {}
    termination:
      cleanPodPolicy: auto
