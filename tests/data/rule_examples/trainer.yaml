gang-with-depends-on:
  - {expect: warn, base: torch-runtime, set: {spec.podGroupPolicy.volcano: {}, spec.template.spec.startupPolicy.startupPolicyOrder: InOrder}}
  - {expect: quiet, base: torch-runtime, set: {spec.podGroupPolicy.volcano: {}}}
volcano-queue-empty:
  - {expect: deny, base: trainjob, runtimeSet: &no-queue {spec.podGroupPolicy.volcano: {}, spec.template.metadata.annotations: {scheduling.volcano.sh/queue-name: ""}}}
  - {expect: quiet, base: trainjob, set: {spec.annotations: {scheduling.volcano.sh/queue-name: a}}, runtimeSet: *no-queue}
mpi-steps-missing:
  - {expect: deny, base: trainjob, runtime: mpi-runtime, runtimeSet: {node.name: workers}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.numNodes: 1}, runtime: mpi-runtime, runtimeSet: {node.name: workers}}
mpi-success-policy:
  - {expect: warn, base: mpi-runtime, set: {spec.template.spec.successPolicy: null}}
  - {expect: quiet, base: mpi-runtime, set: {spec.template.spec.successPolicy: {operator: Any}}}
mpi-image-launcher-only:
  - {expect: warn, base: trainjob, set: {spec.trainer.image: "train:2"}, runtime: mpi-runtime}
  - {expect: quiet, base: trainjob, set: {spec.trainer.image: "train:1"}, runtime: mpi-runtime}
step-replicas:
  - {expect: deny, base: torch-runtime, set: {dataset-initializer.replicas: 2}}
  - {expect: deny, base: mpi-runtime, set: {node.replicas: -1}}
  - {expect: quiet, base: mpi-runtime, set: {node.replicas: 2}}
trainer-step-missing:
  - {expect: quiet, base: mpi-runtime, set: {launcher.template.metadata: null}}
  - expect: warn
    base: torch-runtime
    set: {node.template.metadata: null, node.template.spec.template.metadata: &label {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}}
    says: move it
    fixed: {node.template.spec.template.metadata: {labels: {}}}
  - {expect: quiet, base: mpi-runtime}
  - {expect: quiet, base: torch-runtime, set: {node.template.metadata.labels: {trainer.kubeflow.org/trainjob-ancestor-step: Trainer}}}
step-label-unknown:
  - {expect: warn, base: torch-runtime, set: {node.template.metadata.labels: {trainer.kubeflow.org/trainjob-ancestor-step: train}}, says: '"trainer"?', fixed: {}}
  - {expect: quiet, base: torch-runtime}
trainer-step-twice:
  - {expect: warn, base: torch-runtime, set: {dataset-initializer.template.metadata: *label}, says: PET_}
  - {expect: quiet, base: mpi-runtime, set: {node.template.metadata: *label}}
  - {expect: quiet, base: torch-runtime}
num-nodes:
  - {expect: warn, base: trainjob, set: {spec.trainer.numNodes: 0}}
  - {expect: warn, base: torch-runtime, set: {spec.mlPolicy.numNodes: -1}}
  - {expect: deny, base: trainjob, set: {spec.trainer.numNodes: -1}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.numNodes: 2147483647}}
env-injection-target:
  - {expect: deny, base: torch-runtime, set: {spec.mlPolicy.torch.envInjection: &inject {targets: [{jobName: node, containerNames: [wait]}]}}}
  - {expect: quiet, base: torch-runtime, set: {spec.mlPolicy.torch.envInjection: *inject, node.pod.initContainers: [{name: wait, image: a}]}}
flux-installer-reserved:
  - {expect: deny, base: torch-runtime, set: {spec.mlPolicy: {flux: {}}, node.pod.initContainers: &installer [{name: flux-installer, image: a}]}}
  - {expect: quiet, base: torch-runtime, set: {node.pod.initContainers: *installer}}
runtime-deprecated:
  - {expect: warn, base: trainjob, runtimeSet: {metadata.labels: &deprecated {trainer.kubeflow.org/support: deprecated}}}
  - {expect: quiet, base: trainjob, set: {metadata.labels: *deprecated}}
runtime-missing:
  - {expect: deny, base: trainjob, set: {metadata.namespace: team}, runtime: missing, says: TrainingRuntime "demo" in namespace "team"}
  - {expect: deny, base: trainjob, set: {spec.runtimeRef.kind: TrainRuntime}, says: did you mean "TrainingRuntime"}
  - {expect: deny, base: trainjob, set: {spec.runtimeRef.apiGroup: kubeflow.org}}
  - {expect: warn, base: trainjob, old: {spec.suspend: true}, runtime: missing}
  - {expect: quiet, base: trainjob, runtime: unread}
runtime-unchecked:
  - {expect: warn, base: trainjob, runtime: unread}
  - {expect: warn, base: trainjob, runtimeSet: {node.replicas: one}, says: malformed}
  - {expect: quiet, base: trainjob}
trainer-settings-ignored:
  - {expect: deny, base: trainjob, set: {spec.trainer.args: [--fast]}, runtimeSet: {node.main.name: train}, says: '"node"'}
  - {expect: warn, base: trainjob, set: {spec.trainer.image: "train:1"}, runtimeSet: {node.template.metadata: null}}
  - {expect: quiet, base: trainjob, set: {spec.trainer: {image: "train:1"}}, runtimeSet: {node.template.metadata: null}}
initializer-step-missing:
  - {expect: deny, base: trainjob, set: {spec.initializer.model: &uri {storageUri: "hf://a/b"}}}
  - {expect: deny, base: trainjob, set: {spec.initializer.dataset: *uri}, runtimeSet: {dataset-initializer.template.metadata: null}}
  - {expect: quiet, base: trainjob, set: {spec.initializer.dataset: *uri}}
initializer-without-volume:
  - {expect: deny, base: trainjob, set: {spec.initializer.dataset: *uri}, runtimeSet: {dataset-initializer.main.volumeMounts: null}}
  - {expect: warn, base: trainjob, set: {spec.initializer.dataset: *uri}, runtimeSet: {dataset-initializer.main.volumeMounts.0.name: work}}
  - {expect: quiet, base: trainjob, runtimeSet: {dataset-initializer.main.volumeMounts: null}}
  - {expect: warn, base: trainjob, set: {spec.initializer.dataset.storageUri: "cache://a/b"}, runtimeSet: {dataset-initializer.main.volumeMounts: null}}
trainjob-reserved-env:
  - {expect: deny, base: trainjob, set: {spec.trainer.env: [{name: PET_NNODES, value: "4"}]}}
  - {expect: warn, base: trainjob, set: {spec.trainer.env: &slots [{name: OMPI_MCA_orte_set_default_slots, value: "2"}]}, runtime: mpi-runtime}
  - {expect: deny, base: trainjob, set: {spec.trainer.env: [{name: DMLC_TASK_ID}]}, runtimeSet: {spec.mlPolicy: {xgboost: {}}}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.env: *slots}}
  - {expect: warn, base: trainjob, set: {spec.trainer.env: [{name: PET_NNODES, value: "2"}]}, says: from 2.2}
  - {expect: deny, base: trainjob, set: {spec.trainer.numProcPerNode: 1, spec.trainer.env: [{name: PET_MASTER_PORT, value: "1"}]}}
runtime-env-overridden:
  - {expect: warn, base: trainjob, runtimeSet: {node.main.env: [{name: PET_MASTER_PORT, value: "1"}]}}
  - {expect: quiet, base: trainjob, runtimeSet: {node.main.env: [{name: PET_MASTER_PORT, value: "29500"}]}}
flux-without-num-nodes:
  - {expect: warn, base: trainjob, set: {spec.trainer: null}, runtimeSet: {spec.mlPolicy: {flux: {}}}}
  - {expect: quiet, base: trainjob, runtimeSet: {spec.mlPolicy: {flux: {}}}}
resources-hide-gpus:
  - {expect: warn, base: trainjob, set: {spec.trainer.resourcesPerNode.requests.cpu: 1}, runtimeSet: &gpus {node.main.resources.limits: {amd.com/gpu: 2}}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.resourcesPerNode.limits: {amd.com/gpu: 0}}, runtimeSet: *gpus}
resources-without-ml-policy:
  - {expect: warn, base: trainjob, set: {spec.trainer.resourcesPerNode.limits.cpu: 1}, runtimeSet: {spec.mlPolicy: null}, says: "2.3"}
  - {expect: quiet, base: trainjob, set: {spec.trainer.resourcesPerNode.limits.cpu: 1}, runtimeSet: {spec.mlPolicy: {numNodes: 1}}}
patch-target-unknown:
  - {expect: deny, base: trainjob, set: {spec.podSpecOverrides: [{targetJobs: [{name: nodes}]}]}, says: did you mean "node"}
  - {expect: deny, base: trainjob, set: {spec.podTemplateOverrides: [{targetJobs: &node [{name: node}], spec: {initContainers: *node}}]}}
  - {expect: warn, base: trainjob, old: {spec.suspend: true}, set: {spec.podSpecOverrides: [{targetJobs: [{name: gone}]}]}}
  - {expect: quiet, base: trainjob, set: {spec.podTemplateOverrides: [{targetJobs: *node, spec: {containers: *node}}]}}
patch-reserved-env:
  - {expect: deny, base: trainjob, set: {spec.podSpecOverrides: [{targetJobs: *node, containers: [{name: node, env: [{name: A}]}]}]}}
  - {expect: quiet, base: trainjob, set: {spec.podSpecOverrides: [{targetJobs: *node, containers: [{name: logs, env: [{name: A}]}]}]}}
patch-invalid:
  - {expect: deny, base: trainjob, set: {spec.runtimePatches: [{manager: me}]}}
  - {expect: deny, base: trainjob, set: {spec.podSpecOverrides: [{targetJobs: *node}, {targetJobs: *node}]}}
  - {expect: quiet, base: trainjob, set: {spec.runtimePatches: [{manager: kueue.x-k8s.io/manager}]}}
patches-changed-while-running:
  - {expect: deny, base: trainjob, old: {}, set: {spec.podSpecOverrides: &pool [{targetJobs: *node, nodeSelector: {pool: a}}]}}
  - {expect: quiet, base: trainjob, old: {spec.suspend: true}, set: {spec.podSpecOverrides: *pool}}
  - {expect: quiet, base: trainjob, old: {spec.podSpecOverrides: *pool}, set: {spec.suspend: true}}
torchtune-unsupported:
  - {expect: deny, base: trainjob, set: {spec.trainer: &tune {command: [tune, run]}}, says: runtimeRef.name}
  - {expect: deny, base: trainjob, set: {spec.runtimeRef.name: torchtune-llama3.2-1b, spec.trainer: {<<: *tune, numNodes: 2}}}
  - {expect: deny, base: trainjob, set: {spec.runtimeRef.name: torchtune-qwen2.5-1.5b, spec.trainer: &qlora {<<: *tune, args: [model.quantize_base=True]}}}
  - {expect: deny, base: trainjob, set: {spec.runtimeRef.name: torchtune-llama3.2-3b, spec.trainer: *qlora}, says: one device}
  - {expect: quiet, base: trainjob, set: {spec.runtimeRef.name: torchtune-llama3.2-3b, spec.trainer: {<<: *qlora, numProcPerNode: 1}}}
  - {expect: quiet, base: trainjob, set: {spec.runtimeRef.name: torchtune-llama3.3-70b, spec.trainer: {<<: *tune, numNodes: 2}}}
  - {expect: warn, base: trainjob, set: {spec.runtimeRef.name: torchtune-mistral-7b, spec.trainer: *tune}, says: from 2.2}
  - {expect: deny, base: trainjob, set: {spec.runtimeRef.name: torchtune-mistral-7b, spec.trainer: {<<: *tune, numNodes: 2}}}
torchtune-managed-setting:
  - {expect: warn, base: trainjob, set: {spec.trainer: {<<: *tune, args: [output_dir=/tmp]}}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.args: [output_dir=/tmp]}}
runtime-jobset-ttl:
  - {expect: warn, base: torch-runtime, set: {spec.template.spec.ttlSecondsAfterFinished: 60}, fixed: {}, safe: false}
  - {expect: warn, base: trainjob, runtimeSet: {spec.template.spec.ttlSecondsAfterFinished: 0}}
  - {expect: quiet, base: jobset, set: {spec.ttlSecondsAfterFinished: 60}}
