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
rdzv-conf-empty:
  - {expect: deny, base: pytorch, set: {spec.elasticPolicy.rdzvConf: []}}
  - {expect: quiet, base: pytorch, set: {spec.elasticPolicy.rdzvConf: [{key: a, value: b}]}}
reserved-env:
  - {expect: warn, base: tf, set: {PS.main.env: &tf-config [{name: TF_CONFIG, value: "{}"}]}}
  - {expect: warn, base: jax, set: {Worker.main.env: [{name: PROCESS_ID, value: "0"}]}}
  - {expect: warn, base: mx, set: {Worker.main.env: [{name: DMLC_NUM_SERVER, value: "5"}]}}
  - {expect: quiet, base: tf, set: {Chief.main.env: *tf-config, Worker: null, PS: null}}
  - {expect: quiet, base: pytorch, set: {Worker.main.env: [{name: MASTER_PORT, value: "23456"}]}}
  - {expect: quiet, base: pytorch, set: {Master: null, Worker.main.env: [{name: RANK, value: "7"}]}}
  - {expect: warn, base: xgboost, set: {Master.pod.containers: [{name: xgboost}, {name: a, env: [{name: RANK, value: "7"}]}]}}
  - {expect: quiet, base: tf, set: {PS.pod.containers: [{name: tensorflow}, {name: a, env: *tf-config}]}}
host-list-too-large:
  - {expect: deny, base: tf, set: {Worker.replicas: 2147483647}, says: enableDynamicWorker}
  - {expect: deny, base: xgboost, set: {Worker.replicas: 9000}, says: WORKER_ADDRS}
  - {expect: deny, base: mx, set: {Worker.replicas: 9000}, says: MX_CONFIG}
  - {expect: quiet, base: tf, set: {Worker.replicas: 2147483647, spec.enableDynamicWorker: true}}
service-port-invalid:
  - {expect: deny, base: pytorch, set: {Master.main.ports: [{containerPort: 23456}]}, says: pytorchjob-port}
  - {expect: deny, base: tf, set: {PS.main.ports: [{name: grpc, containerPort: 2222}]}, says: twice}
  - {expect: quiet, base: tf, set: {PS.main.ports: [{name: tfjob-port, containerPort: 3333}, {name: a, containerPort: 2222}]}}
  - {expect: quiet, base: mpi-v2, set: {Worker.main.ports: [{containerPort: 22}]}}
host-network-dns:
  - {expect: warn, base: trainjob, runtimeSet: {node.pod.hostNetwork: true}}
  - {expect: quiet, base: jax, set: {Worker.pod.hostNetwork: true, Worker.replicas: 1}}
  - {expect: quiet, base: jax, set: {Worker.pod.hostNetwork: true, Worker.pod.dnsPolicy: ClusterFirstWithHostNet}}
  - {expect: quiet, base: mpi-v2, set: {Worker.pod.hostNetwork: true}}
istio-opt-out-on-job:
  - {expect: warn, base: trainjob, set: {metadata.labels: &opt-out {sidecar.istio.io/inject: "false"}}}
  - {expect: quiet, base: jax, set: {metadata.annotations: *opt-out, Worker.template.metadata.labels: *opt-out}}
master-address-unreachable:
  - {expect: warn, base: torch-runtime, set: {spec.template.spec.network.subdomain: shared}}
  - {expect: warn, base: trainjob, runtimeSet: {spec.template.spec.network.enableDNSHostnames: false}}
  - {expect: quiet, base: torch-runtime, set: {node.main.args: ["--rdzv-endpoint=a:1"], node.name: workers}}
  - {expect: quiet, base: mpi-runtime}
min-available-above-pods:
  - {expect: warn, base: mpi-v2, set: {spec.runPolicy.schedulingPolicy.minAvailable: 4}}
  - {expect: quiet, base: mpi-v2, set: {spec.runPolicy.schedulingPolicy.minAvailable: 3}}
mpi-gang-deadlock:
  - {expect: warn, base: mpi-v2, set: {spec.launcherCreationPolicy: WaitForWorkersReady, Worker.pod.schedulerName: volcano}}
  - {expect: quiet, base: mpi-v2, set: {spec.launcherCreationPolicy: WaitForWorkersReady}}
  - {expect: quiet, base: mpi-v2, set: {spec.launcherCreationPolicy: WaitForWorkersReady, spec.runPolicy.schedulingPolicy.minAvailable: 2}}
gang-with-depends-on:
  - {expect: warn, base: torch-runtime, set: {spec.podGroupPolicy.volcano: {}, spec.template.spec.startupPolicy.startupPolicyOrder: InOrder}}
  - {expect: quiet, base: torch-runtime, set: {spec.podGroupPolicy.volcano: {}}}
volcano-queue-empty:
  - {expect: deny, base: trainjob, runtimeSet: &no-queue {spec.podGroupPolicy.volcano: {}, spec.template.metadata.annotations: {scheduling.volcano.sh/queue-name: ""}}}
  - {expect: quiet, base: trainjob, set: {spec.annotations: {scheduling.volcano.sh/queue-name: a}}, runtimeSet: *no-queue}
mpi-worker-replicas:
  - {expect: deny, base: mpi-v2, old: {}, set: {Worker.replicas: 0}}
  - {expect: quiet, base: mpi-v2, set: {Worker.replicas: 0}}
mpi-no-workers:
  - {expect: warn, base: mpi-v1, set: {Worker.replicas: null}}
  - {expect: quiet, base: mpi-v2, set: {Worker: null}}
mpi-setting-invalid:
  - {expect: deny, base: mpi-v2, set: {spec.slotsPerWorker: -1}}
  - {expect: deny, base: mpi-v2, set: {spec.mpiImplementation: openmpi}}
  - {expect: deny, base: mpi-v2, set: {spec.launcherCreationPolicy: atStartup}, says: did you mean "AtStartup"}
  - {expect: quiet, base: mpi-v2, set: {spec.mpiImplementation: MPICH}}
mpi-main-container:
  - {expect: deny, base: mpi-v1, set: {spec.mainContainer: launcher}}
  - {expect: quiet, base: mpi-v1, set: {spec.mainContainer: worker}}
mpi-np-above-slots:
  - {expect: warn, base: mpi-v1, set: {Launcher.main.command: [sh, -c, "cd /a && mpirun --mca btl self -np 3 ./train"]}}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: &three [mpirun, -np, "3", ./train]}, runtime: mpi-runtime}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.command: *three, spec.runLauncherAsWorker: true}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.command: *three, spec.mpiImplementation: Intel}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.command: [mpirun, --oversubscribe, -np, "3", ./train]}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.command: [mpirun, --hostfile, /own, -np, "3", ./train]}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.command: [mpirun, --allow-run-as-root, ./train, -n, "100"]}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: *three, spec.trainer.resourcesPerNode: *gpus}, runtime: mpi-runtime}
mpi-steps-missing:
  - {expect: deny, base: trainjob, runtime: mpi-runtime, runtimeSet: {node.name: workers}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.numNodes: 1}, runtime: mpi-runtime, runtimeSet: {node.name: workers}}
mpi-success-policy:
  - {expect: warn, base: mpi-runtime, set: {spec.template.spec.successPolicy: null}}
  - {expect: quiet, base: mpi-runtime, set: {spec.template.spec.successPolicy: {operator: Any}}}
mpi-image-launcher-only:
  - {expect: warn, base: trainjob, set: {spec.trainer.image: "train:2"}, runtime: mpi-runtime}
  - {expect: quiet, base: trainjob, set: {spec.trainer.image: "train:1"}, runtime: mpi-runtime}
