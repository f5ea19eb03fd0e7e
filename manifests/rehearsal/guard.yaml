apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: trainguard-rehearsal
  labels:
    app.kubernetes.io/component: guard
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
        operations: [CREATE]
  matchConditions:
    # In any namespace, so that moving the install cannot leave the right unguarded.
    - name: own-account
      expression: >-
        request.userInfo.username.startsWith('system:serviceaccount:') &&
        request.userInfo.username.endsWith(':trainguard')
  validations:
    # The annotation lets the server test this policy with a dry run. It knows the refusal by its message.
    - expression: request.dryRun == true && !('trainguard/probe' in object.metadata.?annotations.orValue({}))
      reason: Forbidden
      message: Trainguard may only rehearse pods
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: trainguard-rehearsal
  labels:
    app.kubernetes.io/component: guard
spec:
  policyName: trainguard-rehearsal
  validationActions: [Deny]
