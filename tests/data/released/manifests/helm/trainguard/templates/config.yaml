# Running replicas pick up a change. docs/configuration.md lists the keys.
apiVersion: v1
kind: ConfigMap
metadata:
  name: trainguard
  namespace: {{ include "trainguard.namespace" . }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
