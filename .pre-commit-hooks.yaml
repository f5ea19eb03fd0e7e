- id: trainguard
  name: trainguard check
  description: Checks Kubeflow training manifests as the admission webhook would.
  entry: trainguard check --changed
  language: python
  files: \.(ya?ml|json)$
  # In one run, so that the unchanged files are searched for runtimes once.
  require_serial: true
