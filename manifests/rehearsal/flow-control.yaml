# A job's create keeps its seat while the webhook runs. On the level that ServiceAccounts share, the dry runs would
# queue behind the very creates that wait for them.
apiVersion: flowcontrol.apiserver.k8s.io/v1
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
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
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
            namespace: trainguard-system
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
