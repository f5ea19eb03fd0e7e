apiVersion: v1
kind: Service
metadata:
  name: trainguard
  namespace: {{ include "trainguard.namespace" . }}
  labels:
    app.kubernetes.io/name: trainguard
spec:
  selector:
    app.kubernetes.io/name: trainguard
  ports:
    - name: https
      port: 8443
      targetPort: https
    - name: metrics
      port: 8080
      targetPort: metrics
