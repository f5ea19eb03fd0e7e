# While the webhook is down, jobs are admitted unchecked.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: MutatingWebhookConfiguration, name: trainguard}
    patch: |
      - {op: replace, path: /webhooks/0/failurePolicy, value: Ignore}
  - target: {kind: ValidatingWebhookConfiguration, name: trainguard}
    patch: |
      - {op: replace, path: /webhooks/0/failurePolicy, value: Ignore}
      - {op: replace, path: /webhooks/1/failurePolicy, value: Ignore}
