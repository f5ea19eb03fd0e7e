{{- /*
Helm carries on after an error, so hooks make and remove the binding: it runs no later step once one has failed.
A binding that stands beside its guard is part of the release instead, so that an upgrade never interrupts it.
*/}}

{{- define "trainguard.isGranted" }}
{{- $admission := "admissionregistration.k8s.io/v1" }}
{{- if and .Release.IsUpgrade
  (lookup "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" "" "trainguard-rehearsal").subjects
  (lookup $admission "ValidatingAdmissionPolicy" "" "trainguard-rehearsal")
  (lookup $admission "ValidatingAdmissionPolicyBinding" "" "trainguard-rehearsal") }}true{{ end }}
{{- end }}

{{- /* A hook first deletes the object of its name, so one that does not grant takes the right away. */}}
{{- define "trainguard.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trainguard-rehearsal
  {{- if .hook }}
  {{- /* Helm's marks of ownership let a later revision adopt it. */}}
  labels:
    app.kubernetes.io/managed-by: Helm
  annotations:
    meta.helm.sh/release-name: {{ .root.Release.Name | quote }}
    meta.helm.sh/release-namespace: {{ .root.Release.Namespace | quote }}
    helm.sh/hook: {{ .hook }}
    helm.sh/hook-delete-policy: before-hook-creation{{ if .deletes }},hook-succeeded{{ end }}
  {{- end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: trainguard-rehearsal
{{- if .grants }}
subjects:
  - kind: ServiceAccount
    name: trainguard
    namespace: {{ include "trainguard.namespace" .root }}
{{- end }}
{{- end }}

{{- if (.Values.rehearsal).enabled }}
{{ include "trainguard.binding" (dict "root" . "hook" "pre-delete,pre-rollback" "deletes" true) }}
{{- if not (include "trainguard.isGranted" .) }}
---
{{- /* A binding that was left behind would grant the right as soon as the role is back. */}}
{{ include "trainguard.binding" (dict "root" . "hook" "pre-install,pre-upgrade") }}
---
{{ include "trainguard.binding" (dict "root" . "hook" "post-install,post-upgrade,post-rollback" "grants" true) }}
{{- end }}
{{- else if .Release.IsUpgrade }}
{{- /* One that `make rehearsal` made is not this release's to remove. */}}
{{- $binding := lookup "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" "" "trainguard-rehearsal" }}
{{- if eq ($binding | dig "metadata" "annotations" "meta.helm.sh/release-name" "") .Release.Name }}
{{ include "trainguard.binding" (dict "root" . "hook" "pre-upgrade" "deletes" true) }}
{{- end }}
{{- end }}
