{{- if eq .Release.Namespace "default" }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ include "trainguard.namespace" . }}
  labels:
    {{- $level := empty .Values.hostNetwork | ternary "restricted" "privileged" }}
    pod-security.kubernetes.io/enforce: {{ $level }}
    pod-security.kubernetes.io/warn: {{ $level }}
{{- end }}
