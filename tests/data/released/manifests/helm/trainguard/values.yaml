# No image is published. Build and push one, as docs/install.md shows.
image: trainguard:0.1.0
imagePullSecrets: []
replicas: 2
# No CPU limit: throttling would turn a burst into timeouts.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 512Mi}

# The configuration file. With `mode: audit`, the webhooks also fail open.
config:
  mode: enforce
  exemptNamespaces: []
  rules: {}
  termination:
    cleanPodPolicy: auto

# Certificates from cert-manager, instead of self-managed ones.
certManager:
  enabled: false
# A ServiceMonitor and alerts, for the Prometheus Operator.
monitoring:
  enabled: false
# The "node" rule as a ValidatingAdmissionPolicy too.
admissionPolicy:
  enabled: false
