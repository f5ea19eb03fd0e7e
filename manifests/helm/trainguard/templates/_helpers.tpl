{{/* `helm upgrade --reuse-values` brings no new defaults, so a value that the first install lacked may be missing. */}}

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

{{- define "trainguard.caInjection" -}}
{{- if .Values.certManager.enabled }}
  annotations:
    {{- $certificate := empty .Values.certManager.issuerRef | ternary "trainguard-ca" "trainguard-serving" }}
    cert-manager.io/inject-ca-from: {{ include "trainguard.namespace" . }}/{{ $certificate }}
{{- end }}
{{- end }}

{{/* Metadata is not compared: it may change alone, and `kubectl apply` changes an annotation with each suspend. */}}
{{- define "trainguard.matchConditions" }}
    matchConditions:
      # Finalizers and labels can change while the webhook is down.
      - name: spec-changed
        expression: request.operation != 'UPDATE' || object.?spec != oldObject.?spec
      # So can `suspend`, if nothing else does. Each spec's keys are looked up in the other. Types are not yet checked.
      - name: more-than-suspend-changed
        expression: >-
          request.operation != 'UPDATE' || !has(object.spec) || !has(oldObject.spec) ||
          [[object.spec, oldObject.spec], [oldObject.spec, object.spec]].exists(specs,
          type(specs[0]) != map || specs[0].exists(key, key == 'runPolicy' && type(specs[0][key]) == map
          ? specs[0][key].exists(field, field != 'suspend' && specs[0][key][?field] != specs[1][?key][?field])
          : key != 'suspend' && specs[0][?key] != specs[1][?key]))
{{- end }}
