nproc-invalid:
  - {expect: deny, base: pytorch, set: {spec.nprocPerNode: gpus}, says: did you mean "gpu"}
  - {expect: deny, base: trainjob, set: {spec.trainer.numProcPerNode: 0}}
  - {expect: deny, base: trainjob, set: {spec.trainer.numProcPerNode: auto}, runtime: mpi-runtime}
  - {expect: warn, base: pytorch, set: {spec.nprocPerNode: "0", Master.main.command: null, Worker.main.command: null}}
  - {expect: quiet, base: pytorch, set: {spec.nprocPerNode: cpu}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.numProcPerNode: auto}}
  - {expect: quiet, base: pytorch, set: {spec.nprocPerNode: $(GPUS)}}
nproc-twice:
  - {expect: deny, base: pytorch, set: {spec.nprocPerNode: "2", spec.elasticPolicy.nProcPerNode: 2}}
  - {expect: warn, base: pytorch, set: {spec.elasticPolicy.nProcPerNode: 2}, says: deprecated}
  - {expect: quiet, base: pytorch, set: {spec.nprocPerNode: "2", spec.elasticPolicy: {}}}
nproc-above-gpus:
  - {expect: warn, base: trainjob, set: {spec.trainer.numProcPerNode: 8, spec.trainer.resourcesPerNode: &gpus {limits: {nvidia.com/gpu: 4}}}}
  - {expect: warn, base: pytorch, set: {Master.main.resources: *gpus, Master.main.command: [torchrun, --nproc_per_node=8, a.py]}}
  - {expect: quiet, base: pytorch, set: {spec.nprocPerNode: "8"}}
  - expect: quiet
    base: pytorch
    set: {spec.nprocPerNode: "8", Master.main.resources: *gpus, Master.main.command: [torchrun, --nproc-per-node, "4", a.py]}
gpus-without-launcher:
  - {expect: warn, base: trainjob, set: {spec.trainer.resourcesPerNode: *gpus, spec.trainer.command: [python3, a.py]}}
  - {expect: quiet, base: pytorch, set: {Master.main.resources: *gpus, Master.main.command: [python, -m, torch.distributed.run, a.py]}}
  - {expect: quiet, base: pytorch, set: {Master.main.resources: *gpus, Master.main.command: null}}
  - {expect: quiet, base: jax, set: {Worker.main.resources: *gpus, Worker.main.command: [python, a.py]}}
shm-missing:
  - {expect: warn, base: trainjob, set: {spec.trainer.resourcesPerNode: *gpus}}
  - {expect: quiet, base: pytorch, set: {Master.main.resources: *gpus, Master.pod.hostIPC: true}}
  - {expect: quiet, base: pytorch, set: {Master.main.resources: *gpus, Master.main.env: [{name: NCCL_SHM_DISABLE, value: "1"}]}}
  - {expect: quiet, base: pytorch, set: {Master.main.resources: *gpus, spec.nprocPerNode: "1"}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.resourcesPerNode: *gpus}, runtimeSet: {spec.mlPolicy: {jax: {}}}}
workers-without-master:
  - {expect: warn, base: pytorch, set: {Master: null}}
  - {expect: quiet, base: pytorch, set: {Master: null, Worker.replicas: 1}}
  - {expect: quiet, base: pytorch, set: {Master: null, Worker.main.args: [--rdzv_endpoint=etcd]}}
  - {expect: quiet, base: pytorch, set: {Master: null, Worker.main.env: [{name: MASTER_ADDR, value: a}]}}
elastic-range:
  - {expect: deny, base: pytorch, set: {spec.elasticPolicy: {minReplicas: 0, maxReplicas: 2}}}
  - {expect: warn, base: pytorch, set: {spec.elasticPolicy: {minReplicas: 3, maxReplicas: 2}, Worker.main.command: [torchrun, --nnodes=2, a]}}
  - {expect: quiet, base: pytorch, set: {spec.elasticPolicy: {minReplicas: 2}}}
elastic-too-few-pods:
  - {expect: warn, base: pytorch, set: {spec.elasticPolicy: {minReplicas: 4, maxReplicas: 8}}}
  - {expect: quiet, base: pytorch, set: {spec.elasticPolicy: {minReplicas: 4, maxReplicas: 8, metrics: [{type: Resource}]}}}
master-address-unreachable:
  - {expect: warn, base: torch-runtime, set: {spec.template.spec.network.subdomain: shared}}
  - {expect: warn, base: trainjob, runtimeSet: {spec.template.spec.network.enableDNSHostnames: false}}
  - {expect: quiet, base: torch-runtime, set: {node.main.args: ["--rdzv-endpoint=a:1"], node.name: workers}}
  - {expect: quiet, base: mpi-runtime}
mpi-np-above-slots:
  - {expect: warn, base: mpi-v1, set: {Launcher.main.command: [sh, -c, "cd /a && mpirun --mca btl self -np 3 ./train"]}}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: &three [mpirun, -np, "3", ./train]}, runtime: mpi-runtime}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.command: *three, spec.runLauncherAsWorker: true}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.command: *three, spec.mpiImplementation: Intel}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.command: [mpirun, --oversubscribe, -np, "3", ./train]}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.command: [mpirun, --hostfile, /own, -np, "3", ./train]}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.command: [mpirun, --allow-run-as-root, ./train, -n, "100"]}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: *three, spec.trainer.resourcesPerNode: *gpus}, runtime: mpi-runtime}
trainjob-without-trainer:
  - {expect: warn, base: trainjob, set: {spec.trainer: null}, runtimeSet: {spec.mlPolicy: {numNodes: 2, jax: {}}}, says: num_nodes=}
  - {expect: quiet, base: trainjob, set: {spec.trainer: {}}}
  - {expect: quiet, base: trainjob, set: {spec.trainer: null}, runtimeSet: {spec.mlPolicy.numNodes: 1}}
  - {expect: quiet, base: trainjob, set: {spec.trainer: null}, runtimeSet: {node.main.env: [{name: PET_NNODES, value: "2"}]}}
