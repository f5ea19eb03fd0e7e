# For a first rollout: nothing is denied or changed, not even while the webhook is down.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../fail-open
patches:
  # It outranks the config's top-level mode, and leaves the rest of the config to the team.
  - target: {kind: Deployment, name: trainguard}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: trainguard}
      spec:
        template:
          spec:
            containers:
              - name: trainguard
                env:
                  - {name: TRAINGUARD_MODE, value: audit}
