{{- if .Values.certManager.enabled }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: trainguard-self-signed
  namespace: {{ include "trainguard.namespace" . }}
spec:
  selfSigned: {}
---
# A CA of its own, with a key that stays, so that no renewal opens a gap between the bundle and the leaf.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: trainguard-ca
  namespace: {{ include "trainguard.namespace" . }}
spec:
  isCA: true
  commonName: trainguard-ca
  secretName: trainguard-ca
  duration: 43800h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {name: trainguard-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: trainguard-ca
  namespace: {{ include "trainguard.namespace" . }}
spec:
  ca: {secretName: trainguard-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: trainguard-serving
  namespace: {{ include "trainguard.namespace" . }}
spec:
  dnsNames: [trainguard.{{ include "trainguard.namespace" . }}.svc]
  secretName: trainguard-serving
  privateKey: {algorithm: ECDSA, size: 256}
  issuerRef: {name: trainguard-ca}
{{- end }}
