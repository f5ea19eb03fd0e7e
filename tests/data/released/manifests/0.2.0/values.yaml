# No image is published. Build and push one, as docs/install.md shows. Give it in one string, or in parts:
#   image: registry.example/trainguard:0.2.0
#   image: {repository: registry.example/trainguard, tag: 0.2.0}   # also digest and pullPolicy
# The repository defaults to trainguard, and the tag to the chart's appVersion.
image:
imagePullSecrets: []
replicas: 2
# No CPU limit: throttling would turn a burst into timeouts.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 512Mi}
priorityClassName: ""
nodeSelector: {}
affinity: {}
tolerations: []
podLabels: {}
podAnnotations: {}

# The configuration file, such as {mode: audit}. While this is empty, an upgrade keeps the one in the cluster.
config: {}
# While no replica answers, Fail refuses training jobs and Ignore admits them unchecked.
# Empty means Ignore under `config.mode: audit`, and otherwise Fail. The webhook for JobSets always has Ignore.
failurePolicy: ""
# The API server calls the webhooks only for namespaces that match. Empty matches all.
namespaceSelector: {}

# Dry runs of each job's pods. This grants the right to create pods, kept to dry runs by an admission policy.
# Needs Kubernetes 1.30.
rehearsal:
  enabled: false
# Certificates from cert-manager, instead of self-managed ones.
certManager:
  enabled: false
# A ServiceMonitor and alerts, for the Prometheus Operator.
monitoring:
  enabled: false
# The "node" rule as a ValidatingAdmissionPolicy too.
admissionPolicy:
  enabled: false
