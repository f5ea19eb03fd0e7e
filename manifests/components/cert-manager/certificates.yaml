# Written by `make manifests`. Edit manifests/helm/trainguard/templates/cert-manager.yaml instead.
# A CA of its own, with a key that stays, so that no renewal opens a gap between the bundle and the leaf.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: trainguard-ca
  namespace: trainguard-system
spec:
  isCA: true
  commonName: trainguard-ca
  secretName: trainguard-ca
  duration: 43800h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {name: trainguard-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: trainguard-serving
  namespace: trainguard-system
spec:
  dnsNames: [trainguard.trainguard-system.svc]
  secretName: trainguard-serving
  privateKey: {algorithm: ECDSA, size: 256}
  issuerRef:
    name: trainguard-ca
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: trainguard-self-signed
  namespace: trainguard-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: trainguard-ca
  namespace: trainguard-system
spec:
  ca: {secretName: trainguard-ca}
