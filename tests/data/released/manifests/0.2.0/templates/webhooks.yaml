{{- $failurePolicy := include "trainguard.failurePolicy" . }}
# There is no caBundle here: even an empty one would overwrite the injected one at each apply.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: trainguard
  {{- if .Values.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ include "trainguard.namespace" . }}/trainguard-ca
  {{- end }}
webhooks:
  - name: mutate.trainguard.internal
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: None
    failurePolicy: {{ $failurePolicy }}
    timeoutSeconds: 10
    reinvocationPolicy: IfNeeded
    {{- include "trainguard.namespaceSelector" . }}
    clientConfig:
      service:
        name: trainguard
        namespace: {{ include "trainguard.namespace" . }}
        port: 8443
        path: /mutate
    # Finalizers and labels can change while the webhook is down.
    matchConditions:
      - name: spec-changed
        expression: request.operation != 'UPDATE' || object.?spec != oldObject.?spec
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
  {{- if .Values.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ include "trainguard.namespace" . }}/trainguard-ca
  {{- end }}
webhooks:
  - name: validate.trainguard.internal
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: NoneOnDryRun
    failurePolicy: {{ $failurePolicy }}
    timeoutSeconds: 10
    {{- include "trainguard.namespaceSelector" . }}
    clientConfig:
      service:
        name: trainguard
        namespace: {{ include "trainguard.namespace" . }}
        port: 8443
        path: /validate
    # Finalizers and labels can change while the webhook is down.
    matchConditions:
      - name: spec-changed
        expression: request.operation != 'UPDATE' || object.?spec != oldObject.?spec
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
    timeoutSeconds: 10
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
    timeoutSeconds: 5
    {{- include "trainguard.namespaceSelector" . }}
    clientConfig:
      service:
        name: trainguard
        namespace: {{ include "trainguard.namespace" . }}
        port: 8443
        path: /validate
    matchConditions:
      - name: spec-changed
        expression: request.operation != 'UPDATE' || object.?spec != oldObject.?spec
      # Its TrainJob was judged already.
      - name: not-of-a-trainjob
        expression: >-
          !object.metadata.?ownerReferences.orValue([]).exists(owner,
          owner.kind == 'TrainJob' && owner.apiVersion.startsWith('trainer.kubeflow.org/'))
    rules:
      - apiGroups: [jobset.x-k8s.io]
        apiVersions: [v1alpha2]
        resources: [jobsets]
        operations: [CREATE, UPDATE]
