{{/* `helm upgrade --reuse-values` brings no new defaults, so any value that 0.1.0 lacked may be missing. */}}

{{/* The release's namespace. If none was chosen, the chart makes its own, as kustomize does. */}}
{{- define "trainguard.namespace" -}}
{{ eq .Release.Namespace "default" | ternary "trainguard-system" .Release.Namespace }}
{{- end }}

{{- define "trainguard.image" -}}
{{- $image := .Values.image | default dict }}
{{- if kindIs "string" $image }}
{{- $image }}
{{- else }}
{{- $tag := $image.tag | default .Chart.AppVersion }}
{{- $image.repository | default "trainguard" }}:{{ kindIs "string" $tag | ternary $tag (int64 $tag) }}
{{- with $image.digest }}@{{ . }}{{ end }}
{{- end }}
{{- end }}

{{/* The text of config.yaml. An upgrade that forgets its values neither drops the config nor starts to enforce. */}}
{{- define "trainguard.config" -}}
{{- $stored := "" }}
{{- if .Release.IsUpgrade }}
{{- $stored = lookup "v1" "ConfigMap" (include "trainguard.namespace" .) "trainguard" | dig "data" "config.yaml" "" }}
{{- end }}
{{- if not .Values.config }}
{{- $stored }}
{{- else if and (not .Values.config.mode) (eq (get (fromYaml $stored) "mode" | toString) "audit") }}
{{- fail "Trainguard is in audit mode, and these values would make it enforce. Set config.mode to audit or enforce." }}
{{- else }}
{{- toYaml .Values.config | printf "%s\n" }}
{{- end }}
{{- end }}

{{- define "trainguard.mode" -}}
{{ get (include "trainguard.config" . | fromYaml) "mode" | default "enforce" }}
{{- end }}

{{- define "trainguard.failurePolicy" -}}
{{ .Values.failurePolicy | default (eq (include "trainguard.mode" .) "audit" | ternary "Ignore" "Fail") }}
{{- end }}

{{- define "trainguard.namespaceSelector" -}}
{{- with .Values.namespaceSelector }}
    namespaceSelector:
      {{- toYaml . | nindent 6 }}
{{- end }}
{{- end }}
