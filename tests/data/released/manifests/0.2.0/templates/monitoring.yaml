{{- if .Values.monitoring.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: trainguard
  namespace: {{ include "trainguard.namespace" . }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: trainguard
  endpoints:
    - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: trainguard
  namespace: {{ include "trainguard.namespace" . }}
spec:
  groups:
    - name: trainguard
      rules:
        - alert: TrainguardDown
          expr: absent(up{job="trainguard"} == 1)
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No Trainguard replica is up, so training jobs may not be admitted.
        - alert: TrainguardRehearsalUnguarded
          expr: trainguard_rehearsal_right == 1 and trainguard_rehearsal_guarded == 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: Trainguard may create pods, and no working policy keeps it to dry runs.
        - alert: TrainguardCertificateExpiring
          expr: min(trainguard_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Trainguard's certificate expires within 14 days, and should have been renewed by now.
        - alert: TrainguardErrors
          expr: sum by (source) (increase(trainguard_errors_total[10m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Trainguard keeps failing at its own work. Its log has the cause.
        - alert: TrainguardWatchFailing
          expr: max by (source) (trainguard_watch_state{state=~"failing|forbidden"}) == 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Trainguard cannot watch a resource, so the rules that need it are silent.
        - alert: TrainguardSlow
          expr: histogram_quantile(0.99, sum by (le) (rate(trainguard_review_duration_seconds_bucket[5m]))) > 1
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: More than 1% of Trainguard's reviews take over a second.
{{- end }}
