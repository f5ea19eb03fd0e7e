pod-invalid:
  - expect: deny
    base: jax
    set: {Worker.main.resources: {limits: {hugepages-2Mi: 1Gi}}}
    corrected: {Worker.main.resources: {limits: {hugepages-2Mi: 1Gi, memory: 8Gi}}}
    cluster: []
    says: HugePages require cpu or memory
  - {expect: deny, base: tf, set: {PS.main.volumeMounts: [{name: data, mountPath: /data}]}, cluster: [], says: no volume "data"}
  # mount-invalid tells it.
  - expect: quiet
    base: mpi-v1
    set: {Worker.main.volumeMounts: [{name: mine, mountPath: /etc/mpi}], Worker.pod.volumes: [{name: mine, emptyDir: {}}]}
    cluster: []
  - {expect: deny, base: jobset, set: {workers.pod.dnsPolicy: None}, cluster: [], says: dnsConfig}
  - {expect: deny, base: trainjob, set: {spec.trainer.resourcesPerNode: {limits: {hugepages-2Mi: 1Gi}}}, cluster: []}
  - {expect: warn, base: jax, old: {}, set: {Worker.pod.dnsPolicy: None}, cluster: []}
  - {expect: quiet, base: jax, set: {Worker.main.resources: {limits: {hugepages-2Mi: 1Gi, cpu: 1}}}, cluster: []}
  # A manifest rule names it.
  - {expect: quiet, base: jax, set: {Worker.main.imagePullPolicy: never}, cluster: []}

pod-warning:
  - expect: warn
    base: jax
    set: {Worker.main.resources: {limits: {memory: 1.1Gi}}}
    corrected: {Worker.main.resources: {limits: {memory: 1100Mi}}}
    cluster: []
    says: fractional byte value
  - expect: warn
    base: jax
    set: {Worker.pod.hostIPC: true}
    cluster: [{apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {pod-security.kubernetes.io/warn: baseline}}}]
    says: host namespaces
  - {expect: quiet, base: jax, set: {Worker.main.resources: {limits: {memory: 100Mi}}}, cluster: []}
  # The second definition is the controller's, and reserved-env tells of it.
  - {expect: quiet, base: jax, set: {Worker.main.env: [{name: PROCESS_ID, value: "1"}]}, cluster: []}

pod-security:
  - expect: deny
    base: jax
    set: {Worker.pod.hostIPC: true}
    cluster:
      - &baseline {apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {pod-security.kubernetes.io/enforce: baseline}}}
    says: hostIPC=true
  - expect: deny
    base: trainjob
    runtimeSet: {node.main.securityContext: {capabilities: {add: [IPC_LOCK]}}}
    cluster: [*baseline]
    says: IPC_LOCK
  - {expect: deny, base: legacy, set: {1.pod.hostNetwork: true}, cluster: [*baseline]}
  - {expect: quiet, base: mpi-v1, cluster: [*baseline]}
  - {expect: quiet, base: jax, set: {Worker.pod.hostIPC: true}, cluster: []}

limit-range:
  - expect: deny
    base: jax
    set: {Worker.main.resources: {limits: {memory: 128Gi}}}
    corrected: {Worker.main.resources: {limits: {memory: 64Gi}}}
    cluster:
      - &bounds {apiVersion: v1, kind: LimitRange, metadata: {name: bounds}, spec: {limits: [{type: Container, max: {memory: 64Gi}}]}}
    says: maximum memory usage per Container is 64Gi
  - {expect: deny, base: jax, set: {Worker.main.resources: {requests: {memory: 65Gi}}}, cluster: [*bounds], says: default limit}
  - expect: warn
    base: pytorch
    cluster: [{apiVersion: v1, kind: LimitRange, metadata: {name: bounds}, spec: {limits: [{type: Container, min: {cpu: 100m}}]}}]
    says: init-pytorch
  # Earlier releases replace the runtime's resources.
  - expect: warn
    base: trainjob
    set: {spec.trainer.resourcesPerNode: {limits: {cpu: 1}}}
    runtimeSet: {node.main.resources: {limits: {memory: 128Gi}}}
    cluster: [*bounds]
    says: from Trainer 2.3
  - {expect: quiet, base: jax, set: {Worker.main.resources: {limits: {memory: 64Gi}}}, cluster: [*bounds]}

quota-needs-resources:
  - expect: deny
    base: jax
    set: {Worker.main.resources: {requests: {memory: 8Gi}}}
    corrected: {Worker.main.resources: {requests: {memory: 8Gi, cpu: 2}}}
    cluster:
      - &quota {apiVersion: v1, kind: ResourceQuota, metadata: {name: compute}, spec: {hard: {requests.cpu: "8"}}}
    says: requests.cpu
  - {expect: quiet, base: jax, set: {Worker.main.resources: {limits: {cpu: 2}}}, cluster: [*quota]}

pod-above-quota:
  - expect: deny
    base: jax
    set: {Worker.main.resources: {requests: {memory: 8Gi}}}
    corrected: {Worker.main.resources: {requests: {memory: 8Gi, cpu: 2}}}
    cluster:
      - *quota
      - {apiVersion: v1, kind: LimitRange, metadata: {name: defaults}, spec: {limits: [{type: Container, default: {cpu: "16"}}]}}
    says: one pod needs 16 of requests.cpu
  - {expect: quiet, base: jax, set: {Worker.main.resources: {limits: {cpu: 4}}}, cluster: [*quota]}
  # quota-exceeded tells of it.
  - {expect: quiet, base: jax, set: {Worker.main.resources: {limits: {cpu: 16}}}, cluster: [*quota]}

service-account-missing:
  - expect: warn
    base: jax
    set: {Worker.pod.serviceAccountName: trianer}
    corrected: {Worker.pod.serviceAccountName: trainer}
    cluster:
      - &account {apiVersion: v1, kind: ServiceAccount, metadata: {name: trainer}}
    says: no ServiceAccount "trianer"
  - {expect: warn, base: mpi-v2, set: {Launcher.pod.serviceAccountName: launcher}, cluster: []}
  - {expect: quiet, base: mpi-v1, set: {Launcher.pod.serviceAccountName: launcher}, cluster: []}
  - {expect: quiet, base: jax, set: {Worker.pod.serviceAccountName: trainer}, cluster: [*account]}

priority-class-unusable:
  - expect: warn
    base: jax
    set: {Worker.pod.priorityClassName: urgent}
    corrected: {Worker.pod.priorityClassName: high}
    cluster:
      - &high {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}
    says: no PriorityClass "urgent"
  - {expect: warn, base: jax, set: {Worker.pod.priority: 10}, cluster: [], says: set priorityClassName}
  - {expect: quiet, base: jax, set: {Worker.pod.priorityClassName: high}, cluster: [*high]}

runtime-class-unusable:
  - expect: warn
    base: jax
    set: {Worker.pod.runtimeClassName: nvida}
    corrected: {Worker.pod.runtimeClassName: nvidia}
    cluster:
      - &nvidia {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: nvidia}, handler: nvidia}
    says: no RuntimeClass "nvida"
  - expect: warn
    base: jax
    set: {Worker.pod.runtimeClassName: sandbox, Worker.pod.nodeSelector: {pool: gpu}}
    cluster:
      - {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, handler: kata, scheduling: {nodeSelector: {pool: kata}}}
    says: conflict
  - {expect: warn, base: jax, set: {Worker.pod.overhead: {cpu: 1}}, cluster: [], says: only a RuntimeClass}
  - {expect: quiet, base: jax, set: {Worker.pod.runtimeClassName: nvidia}, cluster: [*nvidia]}

pod-policy:
  - expect: warn
    base: jax
    set: {Worker.template.metadata.labels: {team: vision}}
    corrected: {Worker.template.metadata.labels: {team: vision, cost-centre: "42"}}
    cluster: &policy
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicy
        metadata: {name: billing}
        spec:
          matchConstraints:
            resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
            objectSelector: {matchLabels: {team: vision}}
          validations: [{expression: "'cost-centre' in object.metadata.labels", message: add the label cost-centre}]
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicyBinding
        metadata: {name: billing}
        spec: {policyName: billing, validationActions: [Deny]}
    says: add the label cost-centre
  - {expect: quiet, base: jax, set: {Worker.template.metadata.labels: {team: vision, cost-centre: "42"}}, cluster: *policy}

pod-webhook:
  - expect: warn
    base: jax
    set: {Worker.main.image: "train:latest"}
    cluster: []
    webhookDenies: images must not use the tag latest
    says: images must not use the tag latest
  - {expect: quiet, base: jax, set: {Worker.main.image: "train:latest"}, cluster: []}

pod-refused:
  - expect: warn
    base: jax
    set: {Worker.pod.serviceAccountName: strict, Worker.pod.imagePullSecrets: [{name: registry}]}
    corrected: {Worker.pod.serviceAccountName: strict}
    cluster:
      - &strict
        apiVersion: v1
        kind: ServiceAccount
        metadata: {name: strict, annotations: {kubernetes.io/enforce-mountable-secrets: "true"}}
    says: is not allowed because service account strict
  - {expect: quiet, base: jax, set: {Worker.pod.serviceAccountName: strict}, cluster: [*strict]}
