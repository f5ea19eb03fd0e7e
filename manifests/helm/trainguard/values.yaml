# No image is published. Build and push one, as docs/install.md shows. Give it in one string, or in parts:
#   image: registry.example/trainguard:0.3.0
#   image: {repository: registry.example/trainguard, tag: 0.3.0}   # also digest and pullPolicy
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
# More variables for the server, as in a container's env. Set the mode in `config`, where failurePolicy sees it.
extraEnv: []
# For a control plane that cannot reach pods. Each replica takes ports 8443 and 8080 of a Node, and the namespace
# needs Pod Security's privileged level. An upgrade stops one replica before it starts the next.
hostNetwork: false
# Admits traffic to those two ports only, and lets the server out. For a namespace that denies by default.
networkPolicy:
  enabled: false

# The configuration file, such as {mode: audit}. While this is empty, an upgrade keeps the one in the cluster.
# A change replaces the pods, so that `helm upgrade --wait` fails on a faulty one.
config: {}
# While no replica answers, Fail refuses training jobs and Ignore admits them unchecked.
# Empty means Ignore under `config.mode: audit`, and otherwise Fail. The webhook for JobSets always has Ignore.
failurePolicy: ""
# How long the API server waits for an answer, from 1 to 30; for JobSets at most 5. The server's deadlines follow it.
timeoutSeconds: 10
# The API server calls the webhooks only for namespaces that match. Empty matches all.
namespaceSelector: {}

# Dry runs of each job's pods. This grants the right to create pods, kept to dry runs by an admission policy.
# Needs Kubernetes 1.30.
rehearsal:
  enabled: false
# Certificates from cert-manager, instead of self-managed ones.
certManager:
  enabled: false
  # An issuer of your own that fills ca.crt, such as {kind: ClusterIssuer, name: internal}. Empty makes a CA.
  issuerRef: {}
# A ServiceMonitor and alerts, for the Prometheus Operator.
monitoring:
  enabled: false
  # Those that your Prometheus selects by. kube-prometheus-stack wants {release: ITS-RELEASE-NAME}.
  labels: {}
# The "node" rule as a ValidatingAdmissionPolicy too.
admissionPolicy:
  enabled: false
