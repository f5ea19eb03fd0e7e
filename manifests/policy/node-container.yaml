# Written by `make manifests`. Edit manifests/helm/trainguard/templates/policy.yaml instead.
# The "node" rule with no server. Needs Kubernetes 1.30.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: trainguard-node-container
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [trainer.kubeflow.org]
        apiVersions: [v1alpha1]
        resources: [trainingruntimes, clustertrainingruntimes]
        operations: [CREATE, UPDATE]
  variables:
    # The names of the trainer steps that lack it: first in the new object, then in the stored one.
    - name: faulty
      expression: >-
        [object, oldObject].map(runtime, runtime == null ? [] :
        runtime.?spec.?template.?spec.?replicatedJobs.orValue([]).filter(job,
        job.?template.?metadata.?labels[?'trainer.kubeflow.org/trainjob-ancestor-step'].orValue('') == 'trainer' &&
        !job.?template.?spec.?template.?spec.?containers.orValue([]).exists(c, c.?name.orValue('') == 'node')
        ).map(job, job.name))
  validations:
    # A fault that is already stored never blocks an update, so finalizers can be removed.
    - expression: variables.faulty[0].all(name, name in variables.faulty[1])
      # After an Invalid, `kubectl apply --force` would delete the runtime.
      reason: Forbidden
      message: >-
        the trainer step needs a container named "node", or every TrainJob's image and command are ignored;
        rename it [required-container]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: trainguard-node-container
spec:
  policyName: trainguard-node-container
  validationActions: [Deny]
