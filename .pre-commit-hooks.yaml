- id: trainguard
  name: trainguard check
  description: Checks Kubeflow training manifests as the admission webhook would.
  entry: trainguard check
  language: python
  files: \.(ya?ml|json)$
  # In one run, so that a TrainJob meets a runtime from another file.
  require_serial: true
