apiVersion: apps/v1
kind: Deployment
metadata:
  name: trainguard
  namespace: {{ include "trainguard.namespace" . }}
  labels:
    app.kubernetes.io/name: trainguard
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: trainguard
  template:
    metadata:
      {{- /* The API server is outside any mesh, so a sidecar breaks its calls. */}}
      {{- $labels := dict "sidecar.istio.io/inject" "false" }}
      {{- $annotations := dict "linkerd.io/inject" "disabled" }}
      labels:
        {{- $selector := dict "app.kubernetes.io/name" "trainguard" }}
        {{- merge $selector (.Values.podLabels | default dict) $labels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict) (.Values.podAnnotations | default dict) $annotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: trainguard
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "affinity" "tolerations" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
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
          image: {{ include "trainguard.image" . | quote }}
          {{- if and (kindIs "map" .Values.image) .Values.image.pullPolicy }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          {{- end }}
          args:
            - serve
            - {{ .Values.certManager.enabled | ternary "--cert-dir=/etc/trainguard-tls" "--manage-certs" }}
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
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /etc/trainguard
              readOnly: true
            {{- if .Values.certManager.enabled }}
            - name: tls
              mountPath: /etc/trainguard-tls
              readOnly: true
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: trainguard
        {{- if .Values.certManager.enabled }}
        - name: tls
          secret:
            secretName: trainguard-serving
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: trainguard
  namespace: {{ include "trainguard.namespace" . }}
spec:
  minAvailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: trainguard
