{{/* The release's namespace. If none was chosen, the chart makes its own, as kustomize does. */}}
{{- define "trainguard.namespace" -}}
{{ eq .Release.Namespace "default" | ternary "trainguard-system" .Release.Namespace }}
{{- end }}
