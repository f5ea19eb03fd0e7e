# Written by `make manifests`. Edit manifests/helm/trainguard/templates/config.yaml instead.
# By default there is no config.yaml here: each apply would put it back in place of the team's own.
apiVersion: v1
kind: ConfigMap
metadata:
  name: trainguard
  namespace: trainguard-system
data:
  README: |
    Trainguard reads the key config.yaml, and uses its defaults while there is none.
    Running replicas pick up a change. docs/configuration.md lists the settings.
