# A Node without a status has 16 CPUs and 64Gi. Each example runs with and without the rehearsal, unless `rehearsed`
# says which.
no-node-fits:
  - expect: warn
    base: jax
    set: {Worker.main.resources: {limits: {nvidia.com/gpu: 16}}}
    corrected: {Worker.main.resources: {limits: {nvidia.com/gpu: 4}}}
    cluster:
      - &gpus {kind: Node, metadata: {name: node-1}, status: {allocatable: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 8, pods: 110}}}
    says: the largest matching Node has 8 nvidia.com/gpu, and a pod needs 16
  - {expect: quiet, base: jax, set: {Worker.main.resources: &eight {limits: {nvidia.com/gpu: 8}}}, cluster: [*gpus]}
  - {expect: quiet, base: jax, set: {Worker.main.resources: *eight}, cluster: []}
  - {expect: warn, base: jobset, set: {workers.main.resources: {requests: {cpu: 16001m}}}, cluster: [*gpus], says: "16 cpu, and a pod needs 16.001"}
  - {expect: warn, base: legacy, set: {1.main.resources: {limits: {amd.com/gpu: 1}}}, cluster: [*gpus], says: no Node has any amd.com/gpu}
  - {expect: warn, base: jax, set: {Worker.pod.resources: {requests: {cpu: 17}}}, cluster: [*gpus], says: "template.spec.resources: the largest"}
  - expect: warn
    base: jax
    set: {Worker.main.resources: {limits: {nvidia.com/gpu: 1, cpu: 32}}}
    cluster: [*gpus, {kind: Node, metadata: {name: node-2}, status: {allocatable: {cpu: 64, pods: 110}}}]
    says: with enough of the rest has 16 cpu
  # One byte too many must not read as the same amount.
  - expect: warn
    base: jax
    set: {Worker.main.resources: {limits: {memory: "68719476737"}}}
    cluster: [&plain {kind: Node, metadata: {name: node-1, labels: {kubernetes.io/hostname: node-1, pool: batch, rack: node-1}}}]
    says: has 64Gi memory, and a pod needs 64.01Gi
  - {expect: warn, base: jax, set: {Worker.pod.nodeSelector: {pol: batch}}, cluster: [*plain], says: did you mean "pool"}
  - {expect: warn, base: jax, set: {Worker.pod.nodeSelector: {kubernetes.io/hostname: node-11}}, cluster: [*plain], says: the required kubernetes.io/hostname}
  - {expect: warn, base: jax, set: {Worker.pod.nodeSelector: {rack: node-11}}, cluster: [*plain], says: the required rack}
  - {expect: warn, base: jax, set: {Worker.pod.nodeName: node-11}, cluster: [*plain], says: no Node has this name}
  - expect: warn
    base: jax
    set: {Worker.pod.nodeSelector: {pool: batch, zone: b}}
    cluster: [*plain, {kind: Node, metadata: {name: node-2, labels: {zone: b}}}]
    says: no Node that matches otherwise has zone=b
  - expect: warn
    base: jax
    cluster: [&dedicated {kind: Node, metadata: {name: node-1}, spec: {taints: [{key: dedicated, value: a, effect: NoSchedule}]}}]
    says: '"dedicated"; tolerate it'
  - {expect: quiet, base: jax, set: {Worker.pod.nodeName: node-1}, cluster: [*dedicated]}
  - {expect: quiet, base: jax, set: {spec.runPolicy.suspend: true}, cluster: [*dedicated]}
  - {expect: quiet, base: jax, set: {metadata.labels: &queued {kueue.x-k8s.io/queue-name: research}}, cluster: [*dedicated]}
  - {expect: warn, base: jax, set: {metadata.labels: *queued, Worker.main.resources: *eight}, cluster: [*dedicated]}
  - {expect: quiet, base: jax, set: {Worker.pod.runtimeClassName: nvidia}, cluster: [*dedicated], rehearsed: false}
  - expect: quiet
    base: jax
    set: {Worker.main.resources: *eight}
    cluster: [&gpu-taint {<<: *gpus, spec: {taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]}}]
    rehearsed: false
  - {expect: warn, base: jax, set: {Worker.main.resources: *eight}, cluster: [*gpu-taint], rehearsed: true}
  - expect: warn
    base: jax
    cluster: [{kind: Node, metadata: {name: node-1}, spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}}]
    says: no Node that fits is in service
  - expect: warn
    base: jax
    set: {Worker.main.resources: {limits: {cpu: 16}}, Worker.pod.runtimeClassName: sandbox}
    cluster: [*gpus, {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, handler: a, overhead: {podFixed: {cpu: 250m}}}]
    rehearsed: true
    says: a pod needs 16.25
  # That scheduler counts it by itself.
  - {expect: quiet, base: jax, set: {Worker.pod.schedulerName: hami, Worker.main.resources: {limits: {nvidia.com/gpumem: 8000}}}, cluster: [*gpus]}
  - {expect: warn, base: jax, set: {Worker.pod.schedulerName: volcano, Worker.main.resources: *eight}, cluster: [*plain]}
  # An update is judged on what it changes, and a finished job not at all.
  - {expect: warn, base: jax, old: {}, set: {Worker.main.resources: *eight}, cluster: [*plain]}
  - {expect: quiet, base: jax, old: {Worker.main.resources: *eight}, set: {Worker.main.resources: *eight, Worker.replicas: 3}, cluster: [*plain]}
  - {expect: quiet, base: jax, set: {Worker.main.resources: *eight, status.conditions: [{type: Failed, status: "True"}]}, cluster: [*plain]}
  # A manifest rule names it.
  - {expect: quiet, base: jax, set: {Worker.main.resources: {limits: {gpu: 1}}}, cluster: [*gpus]}

not-enough-nodes:
  - expect: warn
    base: jax
    set: {Worker.main.resources: *eight}
    corrected: {Worker.main.resources: &four {limits: {nvidia.com/gpu: 4}}}
    cluster: [*gpus]
    says: need 16 nvidia.com/gpu at once, and the Nodes that fit have 8
  - {expect: quiet, base: jax, set: {Worker.main.resources: *four}, cluster: [*gpus]}
  - expect: warn
    base: pytorch
    set: {Master.main.resources: &five {limits: {nvidia.com/gpu: 5}}, Worker.main.resources: *five}
    cluster: [*gpus, &more-gpus {<<: *gpus, metadata: {name: node-2}}]
    says: 3 pods run at once, and by nvidia.com/gpu the Nodes hold 2
  - {expect: quiet, base: jax, set: {Worker.main.resources: *five}, cluster: [*gpus, *more-gpus]}
  - {expect: warn, base: trainjob, set: {spec.trainer.resourcesPerNode: *eight}, cluster: [*gpus]}
  - {expect: warn, base: jax, set: {Worker.replicas: 111}, cluster: [*plain], says: 111 pods}
  - {expect: warn, base: jax, old: {Worker.replicas: 100}, set: {Worker.replicas: 111}, cluster: [*plain]}
  # The controller adds the port.
  - {expect: warn, base: jax, set: {Worker.pod.hostNetwork: true}, cluster: [*plain], says: host port 6666}
  - {expect: quiet, base: jax, set: {Worker.pod.hostNetwork: true}, cluster: [*gpus, *more-gpus]}
  - expect: warn
    base: pytorch
    set:
      Worker.pod.affinity: &apart
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: pool, labelSelector: {matchLabels: {training.kubeflow.org/job-name: demo}}}
    cluster: [*plain, {kind: Node, metadata: {name: node-2, labels: {pool: other}}}]
    says: each of 3 pods its own pool, and only 2 fit
  # A Node without the label takes any number.
  - {expect: quiet, base: pytorch, set: {Worker.pod.affinity: *apart}, cluster: [*plain, {kind: Node, metadata: {name: node-2}}]}
  - {expect: quiet, base: pytorch, set: {Worker.pod.affinity: *apart, metadata.name: other}, cluster: [*plain]}
  - expect: quiet
    base: pytorch
    set: {Master: null, spec.elasticPolicy: &elastic {minReplicas: 1, maxReplicas: 2}, Worker.main.resources: *eight}
    cluster: [*gpus]
  # It is no-node-fits that tells this.
  - {expect: quiet, base: jax, set: {Worker.main.resources: *eight}, cluster: [*plain]}

quota-exceeded:
  - expect: deny
    base: jax
    set: {Worker.main.resources: *eight}
    corrected: {Worker.main.resources: *four}
    cluster: [&quota {kind: ResourceQuota, metadata: {name: compute}, spec: {hard: {requests.nvidia.com/gpu: 8}}}]
    says: needs 16 requests.nvidia.com/gpu at once, and quota "compute" allows 8
  - {expect: quiet, base: jax, set: {Worker.main.resources: *four}, cluster: [*quota]}
  - {expect: deny, base: trainjob, set: {spec.trainer.resourcesPerNode: *eight}, cluster: [*quota], says: spec.trainer.resourcesPerNode}
  - {expect: deny, base: trainjob, runtime: mpi-runtime, set: {spec.trainer.resourcesPerNode: *eight}, cluster: [*quota]}
  - {expect: deny, base: legacy, set: {1.main.resources: *eight}, cluster: [*quota]}
  - {expect: deny, base: jax, set: {Worker.main.resources: *eight, metadata.labels: *queued}, cluster: [*quota]}
  - {expect: warn, base: jax, old: {}, set: {Worker.main.resources: *eight}, cluster: [*quota]}
  - {expect: warn, base: jax, old: {Worker.main.resources: *four}, set: {Worker.main.resources: *four, Worker.replicas: 3}, cluster: [*quota]}
  # These pods may be able to take turns, but one that is too large never starts.
  - {expect: warn, base: jobset, set: {workers.main.resources: *eight}, cluster: [*quota], says: take turns}
  - {expect: deny, base: jobset, set: {workers.main.resources: {limits: {nvidia.com/gpu: 9}}}, cluster: [*quota]}
  - {expect: quiet, base: tf, set: {spec.enableDynamicWorker: true, Worker.main.resources: *eight}, cluster: [*quota]}
  - {expect: quiet, base: pytorch, set: {Master: null, spec.elasticPolicy: *elastic, Worker.main.resources: *eight}, cluster: [*quota]}
  - expect: quiet
    base: mpi-v2
    set: {Launcher.main.command: [horovodrun, --min-np, "1", --host-discovery-script, /etc/mpi/discover_hosts.sh], Worker.main.resources: *eight}
    cluster: [*quota]
  # The initializer ends by itself.
  - {expect: quiet, base: trainjob, cluster: [&two-pods {<<: *quota, spec: {hard: {count/pods: 2}}}]}
  - {expect: deny, base: tf, cluster: [*two-pods]}
  - expect: deny
    base: jax
    set: {Worker.main.resources: {requests: {memory: 1Gi}, limits: {memory: 5Gi}}}
    cluster: [&limits {<<: *quota, spec: {hard: {limits.memory: 8Gi}}}]
    says: 10Gi limits.memory
    rehearsed: true
  # A Pod webhook may lower it.
  - {expect: warn, base: jax, set: {Worker.main.resources: {limits: {memory: 5Gi}}}, cluster: [*limits], rehearsed: false}
  # The quota refuses the pod, and so says what it asks for.
  - {expect: deny, base: jax, set: {Worker.main.resources: {limits: {memory: 9Gi}}}, cluster: [*limits], rehearsed: true}
  # Only Trainer 2.3 keeps the runtime's GPUs.
  - {expect: warn, base: trainjob, runtimeSet: {node.main.resources: *eight}, set: {spec.trainer.resourcesPerNode: {limits: {cpu: 1}}}, cluster: [*quota]}
  - expect: quiet
    base: jax
    set: {Worker.main.resources: {requests: {memory: 1Gi}, limits: {memory: 5Gi}}}
    cluster: [{<<: *quota, spec: {hard: {memory: 8Gi}}}]
  - expect: deny
    base: jax
    cluster:
      - {<<: *quota, spec: {hard: {cpu: 1}}}
      - &defaults {kind: LimitRange, metadata: {name: defaults}, spec: {limits: [{type: Container, default: {cpu: 1}}]}}
    rehearsed: true
  - {expect: deny, base: jax, cluster: [&best-effort {<<: *quota, spec: {hard: {pods: 1}, scopes: [BestEffort]}}], rehearsed: true}
  - {expect: quiet, base: jax, cluster: [*best-effort, *defaults]}
  - {expect: quiet, base: jax, cluster: [&terminating {<<: *quota, spec: {hard: {pods: 1}, scopes: [Terminating]}}]}
  - {expect: deny, base: jax, set: {Worker.pod.activeDeadlineSeconds: 60}, cluster: [*terminating], rehearsed: true}
  - {expect: deny, base: jax, cluster: [&lasting {<<: *quota, spec: {hard: {pods: 1}, scopes: [NotTerminating]}}], rehearsed: true}
  - {expect: warn, base: jax, cluster: [*lasting], rehearsed: false}
  - {expect: quiet, base: jax, cluster: [{<<: *quota, spec: {hard: {pods: 1}, scopes: [NotBestEffort]}}]}
  - {expect: quiet, base: jax, set: {Worker.pod.affinity: *apart}, cluster: [{<<: *quota, spec: {hard: {pods: 1}, scopes: [CrossNamespacePodAffinity]}}]}
  - expect: deny
    base: jax
    cluster:
      - &not-normal
        <<: *quota
        spec: {hard: {pods: 1}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: NotIn, values: [normal]}]}}
    rehearsed: true
  - expect: quiet
    base: jax
    cluster: [*not-normal, {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: normal}, value: 1, globalDefault: true}]

quota-full:
  - expect: warn
    base: jax
    set: {Worker.main.resources: *four}
    corrected: {Worker.main.resources: &two {limits: {nvidia.com/gpu: 2}}}
    cluster: [&half-used {<<: *quota, status: {used: {requests.nvidia.com/gpu: 4}}}]
    says: has 4 left now
  - {expect: quiet, base: jax, set: {Worker.main.resources: *two}, cluster: [*half-used]}
  - {expect: quiet, base: jax, set: {Worker.main.resources: *eight}, cluster: [*half-used]}
  - {expect: quiet, base: jax, set: {Worker.main.resources: *four, metadata.labels: *queued}, cluster: [*half-used]}
  - {expect: quiet, base: jax, cluster: [{<<: *quota, status: {used: {requests.nvidia.com/gpu: 12}}}]}
  # The pod that uses it is the job's own.
  - expect: quiet
    base: jax
    set: {Worker.main.resources: *four}
    cluster:
      - *quota
      - kind: Pod
        metadata: {name: demo-worker-0, labels: {training.kubeflow.org/job-name: demo}}
        spec: &uses-four {containers: [{name: jax, image: "train:1", resources: *four}]}
  - expect: warn
    base: jax
    set: {Worker.main.resources: *four}
    cluster: [*quota, {kind: Pod, metadata: {name: other-worker-0, labels: {training.kubeflow.org/job-name: other}}, spec: *uses-four}]

claim-missing:
  - expect: warn
    base: jax
    set: {Worker.pod.volumes: [{name: data, persistentVolumeClaim: {claimName: datasets}}]}
    corrected: {Worker.pod.volumes: &dataset [{name: data, persistentVolumeClaim: {claimName: dataset}}]}
    cluster:
      - &many
        kind: PersistentVolumeClaim
        metadata: {name: dataset}
        spec: {accessModes: [ReadWriteMany], resources: &size {requests: {storage: 1Ti}}}
    says: did you mean "dataset"
  - {expect: quiet, base: jax, set: {Worker.pod.volumes: *dataset}, cluster: [*many]}
  - {expect: warn, base: trainjob, cluster: [], says: no claim "work"}
  - {expect: warn, base: jax, set: {Worker.pod.volumes: [{name: data, persistentVolumeClaim: {claimName: ../secrets/a}}]}, cluster: []}
  - expect: quiet
    base: jobset
    set:
      spec.volumeClaimPolicies: [{templates: [{metadata: {name: work}}]}]
      workers.pod.volumes: [{name: data, persistentVolumeClaim: {claimName: work-demo}}]
    cluster: []

claim-not-shareable:
  - expect: warn
    base: jax
    set: {Worker.pod.volumes: *dataset}
    corrected: {Worker.pod.volumes: *dataset, Worker.replicas: 1}
    cluster: [&once {<<: *many, spec: {accessModes: [ReadWriteOnce], resources: *size}}]
    says: 2 pods share the claim "dataset", which is ReadWriteOnce
  - {expect: quiet, base: jax, set: {Worker.pod.volumes: *dataset}, cluster: [*many]}
  - {expect: warn, base: tf, set: {Chief.pod.volumes: *dataset, PS.pod.volumes: *dataset}, cluster: [*once, *gpus, *more-gpus]}
  - {expect: quiet, base: jax, set: {Worker.pod.volumes: *dataset}, cluster: [*once, *plain]}
  - {expect: quiet, base: jax, set: {Worker.pod.volumes: *dataset, Worker.pod.nodeName: node-1}, cluster: [*once]}
  - {expect: quiet, base: jax, set: {Worker.pod.volumes: *dataset}, cluster: [{<<: *once, status: {accessModes: [ReadWriteMany]}}]}
  - expect: quiet
    base: jax
    set: {Worker.pod.volumes: *dataset}
    cluster: [{<<: *once, metadata: {name: dataset, annotations: {volume.kubernetes.io/storage-provisioner: rancher.io/local-path}}}]
  - expect: quiet
    base: jax
    set:
      Worker.pod.volumes: *dataset
      Worker.pod.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {training.kubeflow.org/job-name: demo}}}
    cluster: [*once]
  - expect: warn
    base: jax
    set: {Worker.pod.volumes: *dataset}
    cluster: [*plain, {<<: *many, spec: {accessModes: [ReadWriteOncePod], resources: *size}}]
    says: only one starts

queue-missing:
  - expect: warn
    base: jax
    set: {metadata.labels: {kueue.x-k8s.io/queue-name: reserch}}
    corrected: {metadata.labels: *queued}
    cluster: [&queue {kind: LocalQueue, metadata: {name: research}}]
    says: did you mean "research"
  - {expect: quiet, base: jax, set: {metadata.labels: *queued}, cluster: [*queue]}
  - {expect: warn, base: trainjob, set: {metadata.labels: *queued, spec.managedBy: kueue.x-k8s.io/multikueue}, cluster: []}
  - {expect: quiet, base: jax, old: {metadata.labels: *queued}, set: {metadata.labels: *queued, Worker.main.image: "train:2"}, cluster: []}
  - {expect: quiet, base: mpi-v1, set: {metadata.labels: *queued}, cluster: []}

queue-inactive:
  - expect: warn
    base: jax
    set: {metadata.labels: {kueue.x-k8s.io/queue-name: retired}}
    corrected: {metadata.labels: *queued}
    cluster:
      - &local {kind: LocalQueue, metadata: {name: research}, spec: {clusterQueue: shared}}
      - &shared {kind: ClusterQueue, metadata: {name: shared}, spec: {namespaceSelector: {}}}
      - {kind: LocalQueue, metadata: {name: retired}, spec: {clusterQueue: shared, stopPolicy: Hold}}
    says: LocalQueue "retired" is on hold
  - {expect: quiet, base: jax, set: {metadata.labels: *queued}, cluster: [*local, *shared]}

queue-refuses-namespace:
  - expect: warn
    base: jax
    set: {metadata.labels: {kueue.x-k8s.io/queue-name: paid}}
    corrected: {metadata.labels: *queued}
    cluster:
      - {kind: LocalQueue, metadata: {name: paid}, spec: {clusterQueue: paid}}
      - &paid {kind: ClusterQueue, metadata: {name: paid}, spec: {namespaceSelector: {matchLabels: {tier: paid}}}}
      - *local
      - *shared
    says: leaves this namespace out
  - expect: quiet
    base: jax
    set: {metadata.labels: *queued}
    cluster: [{kind: Namespace, metadata: {name: team, labels: {tier: paid}}}, {<<: *local, spec: {clusterQueue: paid}}, *paid]

queue-label-misplaced:
  - expect: warn
    base: jax
    set: {metadata.annotations: *queued, spec.runPolicy.suspend: true}
    corrected: {metadata.labels: *queued, spec.runPolicy.suspend: true}
    cluster: [*local, *shared]
    says: in the job's own metadata.labels
  - {expect: quiet, base: jax, set: {Worker.template.metadata.labels: *queued}, cluster: [*local, *shared]}

queue-no-workload:
  - expect: warn
    base: jax
    set:
      metadata.labels: *queued
      spec.jaxReplicaSpecs: {worker: {template: {spec: {containers: [{name: jax, image: "train:1"}]}}}}
    corrected: {metadata.labels: *queued}
    cluster: [*local, *shared]
    says: write "Worker"
  - {expect: quiet, base: jax, set: {metadata.labels: *queued}, cluster: [*local, *shared]}

queue-priority-missing:
  - expect: warn
    base: jax
    set: {metadata.labels: {<<: *queued, kueue.x-k8s.io/priority-class: hihg}}
    corrected: {metadata.labels: &urgent {<<: *queued, kueue.x-k8s.io/priority-class: high}}
    cluster: [*local, *shared, &high {kind: WorkloadPriorityClass, metadata: {name: high}, value: 10}]
    says: no WorkloadPriorityClass "hihg"
  - {expect: quiet, base: jax, set: {metadata.labels: *urgent, Worker.pod.priorityClassName: other}, cluster: [*local, *shared, *high]}
  - {expect: warn, base: jobset, set: {metadata.labels: *queued, workers.pod.priorityClassName: high}, cluster: [*local, *shared, *high], says: no PriorityClass}

queue-too-small:
  - expect: warn
    base: jax
    set: {metadata.labels: *queued, Worker.main.resources: *eight}
    corrected: {metadata.labels: *queued, Worker.main.resources: *four}
    cluster:
      - *local
      - &a100 {kind: ResourceFlavor, metadata: {name: a100}, spec: {nodeLabels: {model: a100}}}
      - &eight-gpus
        kind: ClusterQueue
        metadata: {name: shared}
        spec:
          namespaceSelector: {}
          resourceGroups:
            - coveredResources: [nvidia.com/gpu]
              flavors: [{name: a100, resources: [{name: nvidia.com/gpu, nominalQuota: 8}]}]
    says: needs 16 nvidia.com/gpu of flavor "a100", and ClusterQueue "shared" can have at most 8
  - {expect: quiet, base: jax, set: {metadata.labels: *queued, Worker.main.resources: *four}, cluster: [*local, *a100, *eight-gpus]}

queue-no-flavor:
  - expect: warn
    base: jax
    set: {metadata.labels: *queued, Worker.main.resources: *four, Worker.pod.nodeSelector: {model: h100}}
    corrected: &on-a100 {metadata.labels: *queued, Worker.main.resources: *four, Worker.pod.nodeSelector: {model: a100}}
    cluster: [*local, *a100, *eight-gpus]
    says: none has the model that they require
  - {expect: quiet, base: jax, set: *on-a100, cluster: [*local, *a100, *eight-gpus]}
  - expect: warn
    base: jax
    set: *on-a100
    cluster: [*local, {<<: *a100, spec: {nodeTaints: [{key: spot, effect: NoSchedule}]}}, *eight-gpus]
    says: has the taint "spot"
  - expect: warn
    base: jax
    set: {<<: *on-a100, Worker.template.metadata.annotations: {kueue.x-k8s.io/podset-required-topology: rack}}
    cluster: [*local, *a100, *eight-gpus]
    says: has no topology level "rack"

queue-resource-uncovered:
  - expect: warn
    base: jax
    set: {metadata.labels: *queued, Worker.main.resources: {limits: {nvidia.com/gpu: 4, rdma/hca: 1}}}
    corrected: {metadata.labels: *queued, Worker.main.resources: *four}
    cluster: [*local, *a100, *eight-gpus]
    says: covers no rdma/hca
  - {expect: quiet, base: jax, set: {metadata.labels: *queued, Worker.main.resources: {limits: {rdma/hca: 0}}}, cluster: [*local, *a100, *eight-gpus]}

secret-missing:
  - expect: warn
    base: jax
    set: {Worker.main.envFrom: [{secretRef: {name: hf-tokens}}]}
    corrected: {Worker.main.envFrom: &token [{secretRef: {name: hf-token}}]}
    cluster: [&secret {kind: Secret, metadata: {name: hf-token}}]
    says: did you mean "hf-token"
  - {expect: quiet, base: jax, set: {Worker.main.envFrom: *token}, cluster: [*secret]}
  - {expect: quiet, base: jax, set: {Worker.main.envFrom: [{secretRef: {name: a, optional: true}}]}, cluster: []}
  - {expect: warn, base: jax, set: {Worker.pod.imagePullSecrets: [{name: a}]}, cluster: [], says: a private image}
  - {expect: warn, base: trainjob, set: {spec.trainer.env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: b}}}]}, cluster: [], says: spec.trainer.env}
  - {expect: warn, base: trainjob, set: {spec.initializer.dataset: {storageUri: "hf://a/b", secretRef: {name: a}}}, cluster: [], says: secretRef}
  - expect: warn
    base: jax
    set: {Worker.pod.volumes: &projected [{name: a, projected: {sources: [{secret: {name: a}}]}}], Worker.main.volumeMounts: &mount [{name: a, mountPath: /a}]}
    cluster: []
  - {expect: quiet, base: jax, set: {Worker.pod.volumes: *projected}, cluster: []}
  - {expect: quiet, base: mpi-v2, set: {Worker.pod.volumes: [{name: a, secret: {secretName: demo-ssh}}], Worker.main.volumeMounts: *mount}, cluster: []}
  - {expect: quiet, base: trainjob, runtime: mpi-runtime, cluster: []}

config-map-missing:
  - expect: warn
    base: jax
    set: {Worker.main.envFrom: [{configMapRef: {name: setings}}]}
    corrected: {Worker.main.envFrom: &settings [{configMapRef: {name: settings}}]}
    cluster: [&config-map {kind: ConfigMap, metadata: {name: settings}}]
  - {expect: quiet, base: jax, set: {Worker.main.envFrom: *settings}, cluster: [*config-map]}
  - {expect: warn, base: jobset, set: {workers.pod.volumes: [{name: a, configMap: {name: a}}], workers.main.volumeMounts: *mount}, cluster: []}
  - {expect: quiet, base: mpi-v1, set: {Worker.pod.volumes: [{name: a, configMap: {name: demo-config}}], Worker.main.volumeMounts: *mount}, cluster: []}

mesh-sidecar:
  - expect: warn
    base: jax
    corrected: {Worker.template.metadata.labels: {sidecar.istio.io/inject: "false"}}
    cluster: [&mesh {kind: Namespace, metadata: {name: team, labels: {istio-injection: enabled}}}]
    says: Istio adds its proxy
  - {expect: quiet, base: jax, set: {Worker.template.metadata.annotations: &out {sidecar.istio.io/inject: "false"}}, cluster: [*mesh]}
  - {expect: quiet, base: jax, set: {Worker.pod.hostNetwork: true}, cluster: [*mesh]}
  - {expect: warn, base: jobset, cluster: [{kind: Namespace, metadata: {name: team, labels: {istio.io/rev: stable}}}]}
  - expect: warn
    base: jax
    set: {Worker.template.metadata: {labels: {sidecar.istio.io/inject: "true"}, annotations: *out}}
    cluster: []
  - {expect: warn, base: jax, cluster: [], injected: linkerd-proxy, rehearsed: true, says: "linkerd.io/inject: disabled"}
  - {expect: quiet, base: jax, cluster: [], injected: log-shipper, rehearsed: true}
  # istio-opt-out-on-job tells it.
  - {expect: quiet, base: jax, set: {metadata.labels: *out}, cluster: [*mesh]}
