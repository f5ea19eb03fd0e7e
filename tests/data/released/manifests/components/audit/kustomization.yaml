# For a first rollout: nothing is denied or changed, not even while the webhook is down.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: v1
      kind: ConfigMap
      data:
        config.yaml: |
          exemptNamespaces: []
          mode: audit
          rules: {}
          termination:
            cleanPodPolicy: auto
      metadata:
        name: trainguard
        namespace: trainguard-system
  - target: {kind: MutatingWebhookConfiguration, name: trainguard}
    patch: |
      - {op: replace, path: /webhooks/0/failurePolicy, value: Ignore}
  - target: {kind: ValidatingWebhookConfiguration, name: trainguard}
    patch: |
      - {op: replace, path: /webhooks/0/failurePolicy, value: Ignore}
      - {op: replace, path: /webhooks/1/failurePolicy, value: Ignore}
