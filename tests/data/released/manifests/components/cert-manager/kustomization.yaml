# cert-manager issues the certificate and injects its CA, so Trainguard needs no leave to write anything.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - certificates.yaml
patches:
  - target: {name: trainguard-certificates|trainguard-tls}
    patch: |
      $patch: delete
      kind: any
      metadata: {name: any}
  - target: {kind: Deployment, name: trainguard}
    patch: |
      - {op: test, path: /spec/template/spec/containers/0/args/1, value: --manage-certs}
      - {op: replace, path: /spec/template/spec/containers/0/args/1, value: --cert-dir=/etc/trainguard-tls}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: tls, mountPath: /etc/trainguard-tls, readOnly: true}
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: tls, secret: {secretName: trainguard-serving}}
  - target: {kind: .*WebhookConfiguration, name: trainguard}
    patch: |
      kind: any
      metadata:
        name: any
        annotations:
          cert-manager.io/inject-ca-from: trainguard-system/trainguard-ca
