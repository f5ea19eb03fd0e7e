# Written by `make manifests`. Edit manifests/helm/trainguard/templates/deployment.yaml instead.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: trainguard
  namespace: trainguard-system
spec:
  # Not minAvailable, under which a single replica would block the drain of its Node.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: trainguard
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: trainguard
  namespace: trainguard-system
  labels:
    app.kubernetes.io/name: trainguard
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: trainguard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: trainguard
        sidecar.istio.io/inject: "false"
      annotations:
        linkerd.io/inject: disabled
    spec:
      serviceAccountName: trainguard
      # The Service would otherwise set TRAINGUARD_PORT to a URL.
      enableServiceLinks: false
      # Covers the drain, and 10 s more for requests in flight.
      terminationGracePeriodSeconds: 30
      # The image names its user. OpenShift assigns another, and refuses a pod that fixes one.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: trainguard
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: trainguard
      containers:
        - name: trainguard
          image: "trainguard:0.3.0"
          args:
            - serve
            - --manage-certs
            - --in-cluster
            - --host=0.0.0.0
            - --port=8443
            - --metrics-port=8080
            - --config=/etc/trainguard/config.yaml
            - --drain-seconds=8
          env:
            - name: TRAINGUARD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: TRAINGUARD_CONFIG_OPTIONAL
              value: "true"
          ports:
            - name: https
              containerPort: 8443
            - name: metrics
              containerPort: 8080
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /etc/trainguard
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: trainguard
