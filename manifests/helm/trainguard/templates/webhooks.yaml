{{- $failurePolicy := include "trainguard.failurePolicy" . }}
{{- $timeout := .Values.timeoutSeconds | default 10 }}
# There is no caBundle here: even an empty one would overwrite the injected one at each apply.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: trainguard
  {{- include "trainguard.caInjection" . }}
webhooks:
  - name: mutate.trainguard.internal
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: None
    failurePolicy: {{ $failurePolicy }}
    timeoutSeconds: {{ $timeout }}
    reinvocationPolicy: IfNeeded
    {{- include "trainguard.namespaceSelector" . }}
    clientConfig:
      service:
        name: trainguard
        namespace: {{ include "trainguard.namespace" . }}
        port: 8443
        path: /mutate
    {{- include "trainguard.matchConditions" . }}
    rules:
      - apiGroups: [kubeflow.org]
        apiVersions: [v1]
        resources: [tfjobs, pytorchjobs, mpijobs, xgboostjobs, paddlejobs, jaxjobs, mxjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [kubeflow.org]
        apiVersions: [v2beta1]
        resources: [mpijobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [kubeflow.org, tensorflow.org]
        apiVersions: [v1alpha1]
        resources: [tfjobs]
        operations: [CREATE, UPDATE]
      # Only to default the deadline, which cannot change later.
      - apiGroups: [trainer.kubeflow.org]
        apiVersions: [v1alpha1]
        resources: [trainjobs]
        operations: [CREATE]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: trainguard
  {{- include "trainguard.caInjection" . }}
webhooks:
  - name: validate.trainguard.internal
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: NoneOnDryRun
    failurePolicy: {{ $failurePolicy }}
    timeoutSeconds: {{ $timeout }}
    {{- include "trainguard.namespaceSelector" . }}
    clientConfig:
      service:
        name: trainguard
        namespace: {{ include "trainguard.namespace" . }}
        port: 8443
        path: /validate
    {{- include "trainguard.matchConditions" . }}
    rules:
      - apiGroups: [kubeflow.org]
        apiVersions: [v1]
        resources: [tfjobs, pytorchjobs, mpijobs, xgboostjobs, paddlejobs, jaxjobs, mxjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [kubeflow.org]
        apiVersions: [v2beta1]
        resources: [mpijobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [kubeflow.org, tensorflow.org]
        apiVersions: [v1alpha1]
        resources: [tfjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [trainer.kubeflow.org]
        apiVersions: [v1alpha1]
        resources: [trainjobs, trainingruntimes, clustertrainingruntimes]
        operations: [CREATE, UPDATE]
  # With no condition, since scaling a job that has no Worker to 0 looks like no change.
  - name: scale.trainguard.internal
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: NoneOnDryRun
    failurePolicy: {{ $failurePolicy }}
    timeoutSeconds: {{ $timeout }}
    {{- include "trainguard.namespaceSelector" . }}
    clientConfig:
      service:
        name: trainguard
        namespace: {{ include "trainguard.namespace" . }}
        port: 8443
        path: /validate
    rules:
      - apiGroups: [kubeflow.org]
        apiVersions: [v1]
        resources: [pytorchjobs/scale, paddlejobs/scale, jaxjobs/scale]
        operations: [UPDATE]
  # Always fails open: JobSets also carry work that has nothing to do with training.
  - name: jobset.trainguard.internal
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: {{ min $timeout 5 }}
    {{- include "trainguard.namespaceSelector" . }}
    clientConfig:
      service:
        name: trainguard
        namespace: {{ include "trainguard.namespace" . }}
        port: 8443
        path: /validate
    {{- include "trainguard.matchConditions" . }}
    rules:
      - apiGroups: [jobset.x-k8s.io]
        apiVersions: [v1alpha2]
        resources: [jobsets]
        operations: [CREATE, UPDATE]
