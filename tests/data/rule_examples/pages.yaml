# The example that a rule's page shows, with the fix that its author would make. A rule that has none here shows its
# first example that fires.
step-restart-policy:
  - {expect: deny, base: jobset, set: {workers.pod.restartPolicy: Always}, corrected: {workers.pod.restartPolicy: Never}}
kueue-pod-sets:
  - expect: warn
    base: jobset
    set:
      metadata.labels: &queue {kueue.x-k8s.io/queue-name: team}
      spec.replicatedJobs: [{name: a}, {name: b}, {name: c}, {name: d}, {name: e}, {name: f}, {name: g}, {name: h}, {name: i}]
    corrected:
      metadata.labels: *queue
      spec.replicatedJobs: [{name: a, replicas: 9, template: {spec: {template: {spec: {containers: [{name: a, image: a}]}}}}}]
depends-on-later-job:
  - expect: deny
    base: torch-runtime
    set: {node.dependsOn: [{name: dataset, status: Complete}]}
    corrected: {node.dependsOn: [{name: dataset-initializer, status: Complete}]}
jobset-target-unknown:
  - expect: deny
    base: jobset
    set: {spec.successPolicy: {operator: All, targetReplicatedJobs: [worker]}}
    corrected: {spec.successPolicy: {operator: All, targetReplicatedJobs: [workers]}}
coordinator-index:
  - expect: deny
    base: jobset
    set: {workers.template.spec.completions: 2, spec.coordinator: {replicatedJob: workers, podIndex: 2}}
    corrected: {spec.coordinator: {replicatedJob: workers, podIndex: 0}}
failure-rule-invalid:
  - expect: deny
    base: jobset
    set: {spec.failurePolicy.rules: [{name: fail-fast, action: FailJobSet}]}
    corrected: {spec.failurePolicy.rules: [{name: fail_fast, action: FailJobSet}]}
subdomain-invalid:
  - {expect: deny, base: jobset, set: {spec.network.subdomain: llama3.2}, corrected: {spec.network.subdomain: llama3-2}}
volume-claim-invalid:
  - expect: deny
    base: jobset
    set: {spec.volumeClaimPolicies: &claim [{templates: [{metadata: {name: data}}]}]}
    corrected: {spec.volumeClaimPolicies: *claim, workers.main.volumeMounts: [{name: data, mountPath: /data}]}
service-port-invalid:
  - expect: deny
    base: pytorch
    set: {Master.main.ports: [{containerPort: 29500}]}
    corrected: {Master.main.ports: [{name: pytorchjob-port, containerPort: 29500}]}
host-list-too-large:
  - {expect: deny, base: tf, set: {Chief: null, Worker.replicas: 5000}, corrected: {Chief: null, Worker.replicas: 5000, spec.enableDynamicWorker: true}}
min-available-above-pods:
  - expect: warn
    base: jax
    set: {Worker.replicas: 2, spec.runPolicy.schedulingPolicy.minAvailable: 4}
    corrected: {spec.runPolicy.schedulingPolicy.minAvailable: 2}
mpi-gang-deadlock:
  - expect: warn
    base: mpi-v2
    set: {spec.runPolicy.schedulingPolicy: {queue: research}, spec.launcherCreationPolicy: WaitForWorkersReady}
    corrected: {spec.runPolicy.schedulingPolicy: {queue: research}, spec.launcherCreationPolicy: AtStartup}
mpi-gang-without-worker:
  - expect: warn
    base: mpi-v2
    set: {Worker: null, spec.runPolicy.schedulingPolicy: {queue: research}}
    corrected: {Worker: null, spec.runPolicy.schedulingPolicy: {queue: research, minResources: {cpu: 1}}}
mpi-setting-invalid:
  - {expect: deny, base: mpi-v2, set: {spec.mpiImplementation: openmpi}, fixed: {spec.mpiImplementation: OpenMPI}}
mpi-main-container:
  - {expect: deny, base: mpi-v1, set: {Worker.main.name: worker, spec.mainContainer: mpi}, corrected: {spec.mainContainer: worker}}
restart-policy-unknown:
  - {expect: deny, base: tf, set: {Worker.restartPolicy: onFailure}, fixed: {Worker.restartPolicy: OnFailure}}
restart-policy-always:
  - {expect: warn, base: jax, set: {Worker.restartPolicy: Always}, corrected: {Worker.restartPolicy: OnFailure}}
backoff-limit-ignored:
  - expect: warn
    base: jax
    set: {spec.runPolicy.backoffLimit: 3, Worker.restartPolicy: Never}
    corrected: {spec.runPolicy.backoffLimit: 3, Worker.restartPolicy: OnFailure}
retries-unbounded:
  - expect: warn
    base: jax
    set: {Worker.restartPolicy: OnFailure}
    corrected: {Worker.restartPolicy: OnFailure, spec.runPolicy.backoffLimit: 3}
role-unknown:
  - expect: deny
    base: jax
    set: {Worker: null, Workers: &jax {replicas: 2, template: {spec: {containers: [{name: jax, image: "train:1"}]}}}}
    fixed: {}
role-twice:
  - {expect: deny, base: jax, set: {Worker: *jax, worker: *jax}}
job-never-ends:
  - {expect: deny, base: tf, set: {Chief: null, Worker: null, PS.replicas: 1}, corrected: {Chief: null}}
zero-replicas:
  - {expect: deny, base: xgboost, set: {Master.replicas: 0}}
role-name-invalid:
  - expect: deny
    base: tf
    set: {Data_Loader: &tf {template: {spec: {containers: [{name: tensorflow, image: "train:1"}]}}}}
    corrected: {Data-Loader: *tf}
termination-chief:
  - expect: deny
    base: legacy
    set: {spec.terminationPolicy.chief: {replicaName: WORKER, replicaIndex: 2}}
    corrected: {spec.terminationPolicy.chief: {replicaName: WORKER, replicaIndex: 0}}
clean-pod-policy-twice:
  - expect: warn
    base: mpi-v1
    set: {spec.cleanPodPolicy: "None", spec.runPolicy.cleanPodPolicy: Running}
    corrected: {spec.cleanPodPolicy: "None", spec.runPolicy.cleanPodPolicy: "None"}
success-policy-unknown:
  - {expect: deny, base: tf, set: {spec.successPolicy: allWorkers}, fixed: {spec.successPolicy: AllWorkers}, safe: false}
success-policy-ignored:
  - {expect: warn, base: tf, set: {spec.successPolicy: AllWorkers, Chief.replicas: 1}}
role-removed:
  - {expect: deny, base: tf, old: {PS.replicas: 1}, set: {PS: null}, corrected: {PS: null, spec.runPolicy.suspend: true}}
removed-role-returned:
  - expect: deny
    base: tf
    old: {PS: null, metadata.annotations: {trainguard/removed-roles: PS}}
    set: {PS: {replicas: 1}}
scale-static:
  - {expect: warn, base: jax, old: {Worker.replicas: 2}, set: {Worker.replicas: 4}, corrected: {Worker.replicas: 4, spec.runPolicy.suspend: true}}
managed-by-changed:
  - expect: deny
    base: tf
    old: &operator {spec.runPolicy.managedBy: kubeflow.org/training-operator}
    set: {spec.runPolicy.managedBy: kueue.x-k8s.io/multikueue}
    corrected: *operator
resource-invalid:
  - {expect: deny, base: jax, set: {Worker.main.resources.limits: {gpu: 1}}, corrected: {Worker.main.resources.limits: {nvidia.com/gpu: 1}}}
request-above-limit:
  - expect: deny
    base: jax
    set: {Worker.main.resources: {requests: {memory: 16Gi}, limits: {memory: 16G}}}
    corrected: {Worker.main.resources: {requests: {memory: 16Gi}, limits: {memory: 16Gi}}}
pod-resources-invalid:
  - {expect: deny, base: jax, set: {Worker.pod.resources: &gpu {limits: {nvidia.com/gpu: 1}}}, corrected: {Worker.main.resources: *gpu}}
container-name-invalid:
  - expect: deny
    base: jax
    set: {Worker.pod.initContainers: [{name: fetch_data, image: "fetch:1"}]}
    corrected: {Worker.pod.initContainers: [{name: fetch-data, image: "fetch:1"}]}
image-missing:
  - {expect: deny, base: jax, set: {Worker.main.image: null}}
image-invalid:
  - {expect: warn, base: jax, set: {Worker.main.image: registry.example/Team/train}, corrected: {Worker.main.image: registry.example/team/train}}
env-invalid:
  - {expect: deny, base: jax, set: {Worker.main.env: [{name: EPOCHS=3}]}, corrected: {Worker.main.env: [{name: EPOCHS, value: "3"}]}}
port-invalid:
  - expect: deny
    base: jax
    set: {Worker.main.ports: [{name: tensorboard-http, containerPort: 6006}]}
    corrected: {Worker.main.ports: [{name: tensorboard, containerPort: 6006}]}
probe-invalid:
  - expect: deny
    base: jax
    set: {Worker.main.readinessProbe: {periodSeconds: 5}}
    corrected: {Worker.main.readinessProbe: {periodSeconds: 5, tcpSocket: {port: 6666}}}
name-invalid:
  - {expect: deny, base: pytorch, set: {metadata.name: llama3.2}, corrected: {metadata.name: llama3-2}}
name-too-long:
  - expect: deny
    base: jax
    set: {metadata.name: fine-tune-the-large-model-on-all-of-last-years-support-tickets}
    corrected: {metadata.name: fine-tune-on-tickets}
label-invalid:
  - {expect: deny, base: jax, set: {Worker.template.metadata.labels: {model: meta/llama}}, corrected: {Worker.template.metadata.labels: {model: meta-llama}}}
pod-setting-invalid:
  - {expect: deny, base: jax, set: {Worker.pod.dnsPolicy: ClusterFirstWithHostNetwork}, corrected: {Worker.pod.dnsPolicy: ClusterFirstWithHostNet}}
toleration-invalid:
  - expect: deny
    base: jax
    set: {Worker.pod.tolerations: [{key: pool, operator: Exists, value: gpu}]}
    corrected: {Worker.pod.tolerations: [{key: pool, operator: Equal, value: gpu}]}
volume-name-invalid:
  - {expect: deny, base: jax, set: {Worker.pod.volumes: [{name: model_cache, emptyDir: {}}]}, corrected: {Worker.pod.volumes: [{name: model-cache, emptyDir: {}}]}}
volume-source-invalid:
  - expect: deny
    base: jax
    set: {Worker.pod.volumes: [{name: token, secret: {}}]}
    corrected: {Worker.pod.volumes: [{name: token, secret: {secretName: hf-token}}]}
mount-invalid:
  - expect: deny
    base: jax
    set: {Worker.main.volumeMounts: [{name: data, mountPath: /data, subPath: /mnist}]}
    corrected: {Worker.main.volumeMounts: [{name: data, mountPath: /data, subPath: mnist}]}
mount-without-volume:
  - expect: warn
    base: jax
    set: {Worker.main.volumeMounts: &data [{name: data, mountPath: /data}]}
    corrected: {Worker.main.volumeMounts: *data, Worker.pod.volumes: [{name: data, persistentVolumeClaim: {claimName: mnist}}]}
gang-with-depends-on:
  - expect: warn
    base: torch-runtime
    set: {spec.podGroupPolicy: {volcano: {}}, node.dependsOn: &after [{name: dataset-initializer, status: Complete}]}
    corrected: {node.dependsOn: *after}
volcano-queue-empty:
  - expect: deny
    base: trainjob
    runtimeSet: {spec.podGroupPolicy: {volcano: {}}, spec.template.metadata.annotations: {scheduling.volcano.sh/queue-name: ""}}
    correctedRuntime: {spec.podGroupPolicy: {volcano: {}}, spec.template.metadata.annotations: {scheduling.volcano.sh/queue-name: research}}
mpi-steps-missing:
  - {expect: deny, base: trainjob, runtime: mpi-runtime, runtimeSet: {node.name: workers}, set: {spec.trainer.numNodes: 2}, correctedRuntime: {}}
mpi-image-launcher-only:
  - expect: warn
    base: trainjob
    runtime: mpi-runtime
    set: {spec.trainer.image: "train:2"}
    runtimeSet: {node.main.image: "train:1"}
    correctedRuntime: {node.main.image: "train:2"}
patch-target-unknown:
  - expect: deny
    base: trainjob
    set: {spec.podTemplateOverrides: [{targetJobs: [{name: nodes}], spec: {nodeSelector: {pool: gpu}}}]}
    corrected: {spec.podTemplateOverrides: &pool [{targetJobs: [{name: node}], spec: {nodeSelector: {pool: gpu}}}]}
patch-reserved-env:
  - expect: deny
    base: trainjob
    set: {spec.podTemplateOverrides: [{targetJobs: [{name: node}], spec: {containers: [{name: node, env: &env [{name: EPOCHS, value: "3"}]}]}}]}
    corrected: {spec.trainer.env: *env}
patch-invalid:
  - {expect: deny, base: trainjob, set: {spec.runtimePatches: [{manager: team}]}, corrected: {spec.runtimePatches: [{manager: example.com/team}]}}
patches-changed-while-running:
  - expect: deny
    base: trainjob
    old: {spec.suspend: false}
    set: {spec.podTemplateOverrides: *pool}
    corrected: {spec.podTemplateOverrides: *pool, spec.suspend: true}
step-replicas:
  - {expect: deny, base: torch-runtime, set: {node.replicas: 4}, corrected: {spec.mlPolicy.numNodes: 4}}
env-injection-target:
  - expect: deny
    base: torch-runtime
    set: {spec.mlPolicy.torch.envInjection.targets: [{jobName: node, containerNames: [trainer]}]}
    corrected: {spec.mlPolicy.torch.envInjection.targets: [{jobName: node, containerNames: [node]}]}
flux-installer-reserved:
  - expect: deny
    base: torch-runtime
    set: {spec.mlPolicy: &flux {flux: {}}, node.pod.initContainers: [{name: flux-installer, image: "setup:1"}]}
    corrected: {spec.mlPolicy: *flux, node.pod.initContainers: [{name: setup, image: "setup:1"}]}
runtime-deprecated:
  - {expect: warn, base: trainjob, runtimeSet: {metadata.labels: {trainer.kubeflow.org/support: deprecated}}, correctedRuntime: {}}
torchtune-unsupported:
  - expect: deny
    base: trainjob
    set: {spec.runtimeRef.name: torchtune-llama3.2-1b, spec.trainer.command: &tune [tune, run], spec.trainer.numNodes: 2}
    corrected: {spec.runtimeRef.name: torchtune-llama3.2-1b, spec.trainer.command: *tune, spec.trainer.numNodes: 1}
torchtune-managed-setting:
  - expect: warn
    base: trainjob
    set: {spec.runtimeRef.name: torchtune-llama3.2-1b, spec.trainer: {command: *tune, args: [epochs=3, output_dir=/tmp]}}
    corrected: {spec.runtimeRef.name: torchtune-llama3.2-1b, spec.trainer: {command: *tune, args: [epochs=3]}}
runtime-missing:
  - {expect: deny, base: trainjob, runtime: missing}
trainer-settings-ignored:
  - {expect: deny, base: trainjob, set: {spec.trainer.image: "train:2"}, runtimeSet: {node.main.name: train}, correctedRuntime: {}}
initializer-without-volume:
  - expect: deny
    base: trainjob
    set: {spec.initializer.dataset.storageUri: "hf://team/tickets"}
    runtimeSet: {dataset-initializer.main.volumeMounts: null}
    correctedRuntime: {}
trainjob-reserved-env:
  - {expect: deny, base: trainjob, set: {spec.trainer.env: [{name: PET_NNODES, value: "4"}]}, corrected: {spec.trainer.numNodes: 4}}
runtime-env-overridden:
  - {expect: warn, base: trainjob, runtimeSet: {node.main.env: [{name: PET_MASTER_PORT, value: "29400"}]}, correctedRuntime: {}}
resources-hide-gpus:
  - expect: warn
    base: trainjob
    runtimeSet: {node.main.resources: *gpu}
    set: {spec.trainer.resourcesPerNode: {limits: {cpu: 8}}}
    corrected: {spec.trainer.resourcesPerNode: {limits: {cpu: 8, nvidia.com/gpu: 1}}}
resources-without-ml-policy:
  - expect: warn
    base: trainjob
    set: {spec.trainer.resourcesPerNode: {limits: {cpu: 8}}}
    runtimeSet: {spec.mlPolicy: null}
    correctedRuntime: {spec.mlPolicy: {numNodes: 1}}
