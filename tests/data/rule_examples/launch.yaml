nproc-invalid:
  - {expect: deny, base: pytorch, set: {spec.nprocPerNode: gpus}, says: did you mean "gpu"}
  - {expect: deny, base: trainjob, set: {spec.trainer.numProcPerNode: 0}}
  - {expect: deny, base: trainjob, set: {spec.trainer.numProcPerNode: auto}, runtime: mpi-runtime}
  - {expect: warn, base: pytorch, set: {spec.nprocPerNode: "0", Master.main.command: null, Worker.main.command: null}}
  - {expect: quiet, base: pytorch, set: {spec.nprocPerNode: cpu}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.numProcPerNode: auto}}
  - {expect: quiet, base: pytorch, set: {spec.nprocPerNode: $(GPUS)}}
  - {expect: warn, base: trainjob, set: {spec.trainer.numProcPerNode: 0, spec.trainer.command: [./train.sh]}}
  - {expect: warn, base: pytorch, set: {spec.nprocPerNode: "0", Master: null, Worker.main.command: [python, -m, torch.distributed.launch, a.py]}}
  - {expect: deny, base: trainjob, set: {spec.trainer.numProcPerNode: 0}, runtime: mpi-runtime}
  - {expect: warn, base: mpi-runtime, set: {spec.mlPolicy.mpi.numProcPerNode: 0}}
  - {expect: deny, base: torch-runtime, set: {spec.mlPolicy.torch.numProcPerNode: 0}}
  - {expect: warn, base: trainjob, set: {spec.trainer.numProcPerNode: 4}, runtimeSet: {spec.mlPolicy.torch: null}, says: ignores, fixed: {}}
  - {expect: warn, base: trainjob, set: {spec.trainer.numProcPerNode: 0}, runtimeSet: {spec.mlPolicy: {jax: {}}}, says: ignores, fixed: {}}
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
  - {expect: warn, base: jobset, set: {workers.main.resources: *gpus, workers.main.command: [deepspeed, --num_gpus, "8", a.py]}, says: --num_gpus}
  - {expect: quiet, base: pytorch, set: {spec.nprocPerNode: "8", Master.main.resources: *gpus, Master.main.command: [sh, -c, "torchrun --nproc_per_node=$(nproc) a.py"]}}
  - {expect: quiet, base: pytorch, set: {spec.nprocPerNode: "8", Master.main.resources: *gpus, Master.main.command: [accelerate, launch, a.py]}}
  - {expect: warn, base: pytorch, set: {Master.main.resources: *gpus, Master.main.command: [sh, -c, "CUDA_VISIBLE_DEVICES=0,1 torchrun --nproc_per_node=4 a.py"]}, says: CUDA_VISIBLE_DEVICES}
  - {expect: warn, base: mpi-v1, set: {Worker.main.resources: *gpus, spec.slotsPerWorker: 8, Launcher.main.command: &ranks [mpirun, python, a.py]}, says: set slotsPerWorker to 4}
  - {expect: quiet, base: mpi-v2, set: {Worker.main.resources: *gpus, spec.slotsPerWorker: 8, Launcher.main.command: [mpirun, gmx_mpi, mdrun]}}
  - {expect: quiet, base: mpi-v2, set: {Worker.main.resources: *gpus, spec.slotsPerWorker: 8, Launcher.main.command: [mpirun, -np, "8", -N, "4", python, a.py]}}
  - {expect: quiet, base: mpi-v2, set: {Worker.main.resources: *gpus, Launcher.main.command: [mpirun, -np, "16", python, a.py]}}
gpus-idle:
  - {expect: warn, base: trainjob, set: {spec.trainer.resourcesPerNode: *gpus, spec.trainer.command: &one [torchrun, --nproc_per_node=1, train.py]}, corrected: {spec.trainer.resourcesPerNode: *gpus, spec.trainer.command: [torchrun, --nproc_per_node=4, train.py]}}
  - {expect: warn, base: pytorch, set: {Master.main.resources: *gpus, spec.nprocPerNode: "2"}, says: set nprocPerNode to 4}
  - {expect: warn, base: jobset, set: {workers.main.resources: *gpus, workers.main.command: [torchrun, a.py, --per_device_train_batch_size, "8"]}}
  - {expect: warn, base: mpi-v2, set: {Worker.main.resources: *gpus, Launcher.main.command: *ranks}, says: set slotsPerWorker to 4}
  - {expect: quiet, base: mpi-v2, set: {Worker.main.resources.limits: {nvidia.com/gpu: 2}, Launcher.main.command: [mpirun, python, a.py]}}
  - {expect: warn, base: mpi-v2, set: {Worker.main.resources.limits: {nvidia.com/gpu: 2}, Launcher.main.command: [mpirun, -np, "2", python, a.py]}}
  - {expect: quiet, base: mpi-v2, set: {Worker.main.resources: *gpus, Launcher.main.command: [mpirun, all_reduce_perf, -g, "4"]}}
  - {expect: quiet, base: mpi-v2, set: {Worker.main.resources: *gpus, Launcher.main.command: [mpirun, python, -m, torch.distributed.run, a.py]}}
  - {expect: quiet, base: mpi-v2, set: {Worker.main.resources: *gpus, Launcher.main.command: [mpirun, ./start.sh]}}
  - {expect: quiet, base: pytorch, set: {Master.main.resources: *gpus, Master.main.command: [torchrun, --nproc_per_node=2, a.py, --tensor-parallel-size=2]}}
  - {expect: quiet, base: pytorch, set: {Master.main.resources: *gpus, Master.main.command: [torchrun, --nproc_per_node=1, a.py, --device_map, auto]}}
  - {expect: quiet, base: jobset, set: {workers.main.resources: *gpus, workers.main.command: [torchrun, a.py, --nproc_per_node=2]}}
  - {expect: quiet, base: torch-runtime, set: {node.main.resources: *gpus}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [accelerate, launch, --multi_gpu, --num_processes=1, a.py], Worker.main.resources: {limits: {nvidia.com/gpu: 2}}}}
gpus-without-launcher:
  - {expect: warn, base: trainjob, set: {spec.trainer.numNodes: 1, spec.trainer.resourcesPerNode: *gpus, spec.trainer.command: [python3, a.py]}}
  - {expect: quiet, base: pytorch, set: {Master.main.resources: *gpus, Master.main.command: [python, -m, torch.distributed.run, a.py]}}
  - {expect: quiet, base: pytorch, set: {Master.main.resources: *gpus, Master.main.command: null}}
  - {expect: quiet, base: jax, set: {Worker.main.resources: *gpus, Worker.main.command: [python, a.py]}}
  - {expect: quiet, base: pytorch, set: {Master.main.resources: *gpus, Master.main.command: [python, a.py, trainer.devices=4]}}
  - {expect: warn, base: pytorch, set: {Master.main.resources: *gpus, Master.main.command: [python, a.py, --gpus, "1", --num_workers, "4"]}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [python, a.py], spec.trainer.resourcesPerNode: {limits: {nvidia.com/gpu: 4}}}}
  - {expect: quiet, base: pytorch, set: {spec.nprocPerNode: "4", Worker.main.command: [python, a.py], Worker.main.resources: {limits: {nvidia.com/gpu: 4}}}}
shm-missing:
  - expect: warn
    base: pytorch
    set: {Worker: null, Master.main.resources: *gpus}
    fixed:
      Worker: null
      Master.main.resources: *gpus
      Master.main.volumeMounts: [{name: shm, mountPath: /dev/shm}]
      Master.pod.volumes: [{name: shm, emptyDir: {medium: Memory}}]
  - expect: warn
    base: jobset
    set: {workers.main.resources: *gpus, workers.main.command: &all [torchrun, --nproc_per_node=gpu, a.py], workers.pod.volumes: [{name: shm}]}
    fixed:
      workers.main.resources: *gpus
      workers.main.command: *all
      workers.main.volumeMounts: [{name: dev-shm, mountPath: /dev/shm}]
      workers.pod.volumes: [{name: shm}, {name: dev-shm, emptyDir: {medium: Memory}}]
  - {expect: quiet, base: jobset, set: {workers.main.resources: *gpus, workers.main.command: [python, a.py]}}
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
  - {expect: warn, base: mpi-v1, set: {Launcher.main.command: *three}, says: set slotsPerWorker to 2}
  - {expect: quiet, base: mpi-v1, set: {Launcher.main.command: *three, Launcher.main.env: [{name: I_MPI_DEBUG, value: "5"}]}}
trainjob-without-trainer:
  - {expect: warn, base: trainjob, set: {spec.trainer: null}}
  - {expect: warn, base: trainjob, set: {spec.trainer: null}, runtimeSet: {spec.mlPolicy: {numNodes: 2, jax: {}}}, says: num_nodes=}
  - {expect: quiet, base: trainjob, set: {spec.trainer: {}}}
  - {expect: quiet, base: trainjob, set: {spec.trainer: null}, runtimeSet: {spec.mlPolicy.numNodes: 1}}
  - {expect: quiet, base: trainjob, set: {spec.trainer: null}, runtimeSet: {node.main.env: [{name: PET_NNODES, value: "2"}]}}
elastic-standalone:
  - {expect: deny, base: pytorch, set: {spec.elasticPolicy: {rdzvBackend: c10d, standalone: true}}, fixed: {spec.elasticPolicy: {rdzvBackend: c10d}}}
  - {expect: warn, base: pytorch, set: {spec.elasticPolicy.standalone: true, Master: null, Worker.main.command: null}, fixed: {spec.elasticPolicy: {}, Master: null, Worker.main.command: null}}
  - {expect: quiet, base: pytorch, set: {spec.elasticPolicy.standalone: true, Master: null, Worker.main.command: [sh, -c, "PET_STANDALONE=1 torchrun a.py"]}}
  - {expect: quiet, base: pytorch, set: {spec.elasticPolicy.standalone: false}}
dynamic-worker-with-chief:
  - {expect: warn, base: tf, set: {spec.enableDynamicWorker: true}, corrected: {spec.enableDynamicWorker: true, Chief: null}}
  - {expect: quiet, base: tf, set: {spec.enableDynamicWorker: true, Chief: null}}
dataset-uri-incomplete:
  - {expect: warn, base: trainjob, set: {spec.initializer.dataset.storageUri: "hf://reviews"}, corrected: {spec.initializer.dataset.storageUri: "hf://example/reviews"}}
  - {expect: warn, base: trainjob, set: {spec.initializer.dataset.storageUri: "hf://reviews/"}}
  - {expect: quiet, base: trainjob, set: {spec.initializer.dataset.storageUri: "s3://reviews", spec.initializer.model.storageUri: "hf://gpt2"}}
pod-address-wrong:
  - expect: warn
    base: jobset
    set: {workers.main.env: [{name: MASTER_ADDR, value: demo-workers-0-0.demo-workers}]}
    fixed: {workers.main.env: [{name: MASTER_ADDR, value: demo-workers-0-0.demo}]}
  - expect: warn
    base: jobset
    set: {workers.main.env: [{name: PEER, value: "tcp://demo-workers-0-1.team.svc:80"}]}
    fixed: {workers.main.env: [{name: PEER, value: "tcp://demo-workers-0-1.demo.team.svc:80"}]}
  - {expect: warn, base: jobset, set: {workers.main.env: [{name: MASTER_ADDR, value: demo-workers-1-0.demo}]}, says: 0-0 to 0-1}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [torchrun, --master_addr=demo-node-0-0, a.py]}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [torchrun, --master_addr=$(PET_MASTER_ADDR), a.py]}, runtimeSet: {spec.template.spec.network.subdomain: a}}
  - {expect: quiet, base: jobset, set: {workers.main.env: [{name: LOG, value: demo-workers-0-0.log}, {name: HOST, value: demo-workers-0-0}]}}
  - {expect: quiet, base: jobset, set: {workers.main.env: [{name: MASTER_ADDR, value: demo-other-0-0.other}]}}
address-of-another-job:
  - {expect: warn, base: pytorch, set: {Worker.main.command: [torchrun, --master_addr=old-master-0, train.py]}, says: use "demo-master-0"}
  - {expect: warn, base: pytorch, set: {spec.elasticPolicy.rdzvHost: old-worker-0}, says: elasticPolicy.rdzvHost}
  - {expect: warn, base: pytorch, set: {Master: null, Worker.main.env: [{name: MASTER_ADDR, value: demo-master-0.team.svc}]}, says: use "demo-worker-0"}
  - {expect: warn, base: pytorch, set: {Worker.main.command: null, Worker.main.args: [--dist-url, "tcp://old-master-0:23456"]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [sh, -c, "export MASTER_ADDR=old-master-0; python a.py"]}}
  - {expect: warn, base: mpi-v2, set: {Launcher.main.command: [mpirun, -H, "old-worker-0.old:2,old-worker-1.old:2", ./a]}}
  - {expect: warn, base: jobset, set: {workers.main.env: [{name: MASTER_ADDR, value: old-workers-0-0.old}]}, says: demo-workers-0-0.demo}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [torchrun, "--rdzv_endpoint=old-node-0-0.old:29500", a.py]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [torchrun, --master_addr=demo-master-0.team.svc, a.py]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [torchrun, --nnodes=6, --master_addr=first-master-0, a.py]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [torchrun, "--rdzv_endpoint=etcd-master-0.etcd-headless:2379", a.py]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [sh, -c, "# --master_addr=old-master-0\ntorchrun a.py --cache redis-master-0"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.env: [{name: MASTER_ADDR, value: old-master-0}]}}
  - {expect: quiet, base: jobset, set: {spec.network.subdomain: shared, workers.main.env: [{name: MASTER_ADDR, value: first-workers-0-0.shared}]}}
