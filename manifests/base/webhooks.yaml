# Written by `make manifests`. Edit manifests/helm/trainguard/templates/webhooks.yaml instead.
# There is no caBundle here: even an empty one would overwrite the injected one at each apply.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: trainguard
webhooks:
  - name: mutate.trainguard.internal
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    reinvocationPolicy: IfNeeded
    clientConfig:
      service:
        name: trainguard
        namespace: trainguard-system
        port: 8443
        path: /mutate
    matchConditions:
      # Finalizers and labels can change while the webhook is down.
      - name: spec-changed
        expression: request.operation != 'UPDATE' || object.?spec != oldObject.?spec
      # So can `suspend`, if nothing else does. Each spec's keys are looked up in the other. Types are not yet checked.
      - name: more-than-suspend-changed
        expression: >-
          request.operation != 'UPDATE' || !has(object.spec) || !has(oldObject.spec) ||
          [[object.spec, oldObject.spec], [oldObject.spec, object.spec]].exists(specs,
          type(specs[0]) != map || specs[0].exists(key, key == 'runPolicy' && type(specs[0][key]) == map
          ? specs[0][key].exists(field, field != 'suspend' && specs[0][key][?field] != specs[1][?key][?field])
          : key != 'suspend' && specs[0][?key] != specs[1][?key]))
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
webhooks:
  - name: validate.trainguard.internal
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: NoneOnDryRun
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service:
        name: trainguard
        namespace: trainguard-system
        port: 8443
        path: /validate
    matchConditions:
      # Finalizers and labels can change while the webhook is down.
      - name: spec-changed
        expression: request.operation != 'UPDATE' || object.?spec != oldObject.?spec
      # So can `suspend`, if nothing else does. Each spec's keys are looked up in the other. Types are not yet checked.
      - name: more-than-suspend-changed
        expression: >-
          request.operation != 'UPDATE' || !has(object.spec) || !has(oldObject.spec) ||
          [[object.spec, oldObject.spec], [oldObject.spec, object.spec]].exists(specs,
          type(specs[0]) != map || specs[0].exists(key, key == 'runPolicy' && type(specs[0][key]) == map
          ? specs[0][key].exists(field, field != 'suspend' && specs[0][key][?field] != specs[1][?key][?field])
          : key != 'suspend' && specs[0][?key] != specs[1][?key]))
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
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service:
        name: trainguard
        namespace: trainguard-system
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
    clientConfig:
      service:
        name: trainguard
        namespace: trainguard-system
        port: 8443
        path: /validate
    matchConditions:
      # Finalizers and labels can change while the webhook is down.
      - name: spec-changed
        expression: request.operation != 'UPDATE' || object.?spec != oldObject.?spec
      # So can `suspend`, if nothing else does. Each spec's keys are looked up in the other. Types are not yet checked.
      - name: more-than-suspend-changed
        expression: >-
          request.operation != 'UPDATE' || !has(object.spec) || !has(oldObject.spec) ||
          [[object.spec, oldObject.spec], [oldObject.spec, object.spec]].exists(specs,
          type(specs[0]) != map || specs[0].exists(key, key == 'runPolicy' && type(specs[0][key]) == map
          ? specs[0][key].exists(field, field != 'suspend' && specs[0][key][?field] != specs[1][?key][?field])
          : key != 'suspend' && specs[0][?key] != specs[1][?key]))
    rules:
      - apiGroups: [jobset.x-k8s.io]
        apiVersions: [v1alpha2]
        resources: [jobsets]
        operations: [CREATE, UPDATE]
