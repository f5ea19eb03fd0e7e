apiVersion: v1
kind: ConfigMap
metadata:
  name: trainguard
  namespace: {{ include "trainguard.namespace" . }}
data:
  README: |
    Trainguard reads the key config.yaml, and uses its defaults while there is none.
    Running replicas pick up a change. docs/configuration.md lists the settings.
  {{- with include "trainguard.config" . }}
  {{- dict "config.yaml" . | toYaml | nindent 2 }}
  {{- end }}
