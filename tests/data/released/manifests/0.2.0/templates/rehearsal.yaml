{{- if (.Values.rehearsal).enabled }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trainguard-rehearsal
rules:
  # RBAC cannot grant dry runs alone. The policy of the same name refuses every other create.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
---
# Helm sorts by kind, and would bind the right before its guard exists. Within a List it keeps this order.
# The role stays outside, so that it is removed first.
apiVersion: v1
kind: List
metadata:
  name: trainguard-rehearsal
items:
  - apiVersion: admissionregistration.k8s.io/v1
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
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata:
      name: trainguard-rehearsal
      labels:
        app.kubernetes.io/component: guard
    spec:
      policyName: trainguard-rehearsal
      validationActions: [Deny]
  # A job's create keeps its seat while the webhook runs. On the level that ServiceAccounts share, the dry runs would
  # queue behind the very creates that wait for them.
  - apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: PriorityLevelConfiguration
    metadata:
      name: trainguard-rehearsal
    spec:
      type: Limited
      limited:
        nominalConcurrencyShares: 10
        lendablePercent: 0
        limitResponse:
          type: Queue
          queuing:
            queues: 16
            handSize: 4
            queueLengthLimit: 50
  - apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: FlowSchema
    metadata:
      name: trainguard-rehearsal
    spec:
      matchingPrecedence: 8000
      priorityLevelConfiguration:
        name: trainguard-rehearsal
      distinguisherMethod:
        type: ByNamespace
      rules:
        - subjects:
            - kind: ServiceAccount
              serviceAccount:
                name: trainguard
                namespace: {{ include "trainguard.namespace" . }}
          resourceRules:
            - apiGroups: [""]
              resources: [pods]
              verbs: [create]
              namespaces: ["*"]
            # Each test of the guard begins with this question.
            - apiGroups: [authorization.k8s.io]
              resources: [selfsubjectaccessreviews]
              verbs: [create]
              clusterScope: true
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata:
      name: trainguard-rehearsal
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: ClusterRole
      name: trainguard-rehearsal
    subjects:
      - kind: ServiceAccount
        name: trainguard
        namespace: {{ include "trainguard.namespace" . }}
{{- end }}
