{{- if (.Values.networkPolicy).enabled }}
# It names no peer: the API server is no pod, and its addresses and port differ by cluster, as does the scraper.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: trainguard
  namespace: {{ include "trainguard.namespace" . }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: trainguard
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: 8443
        - port: 8080
  egress:
    - {}
{{- end }}
