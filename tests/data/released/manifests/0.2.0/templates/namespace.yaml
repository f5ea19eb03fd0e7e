{{- if eq .Release.Namespace "default" }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ include "trainguard.namespace" . }}
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
{{- end }}
