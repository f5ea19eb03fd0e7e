torchrun-standalone:
  - {expect: deny, base: trainjob, set: {spec.trainer.command: [torchrun, --standalone, train.py]}, fixed: {spec.trainer.command: [torchrun, train.py]}}
  - {expect: deny, base: pytorch, set: {Worker.main.command: [bash, -c, "cd /a && python -m torch.distributed.run --stand a.py | tee log"]}}
  - {expect: deny, base: trainjob, set: {spec.trainer.env: [{name: PET_STANDALONE, value: "1"}]}, says: spec.trainer.env}
  - {expect: warn, base: jobset, set: {workers.main.command: [torchrun, --standalone, a.py]}, says: of its own}
  - {expect: quiet, base: trainjob, set: {spec.trainer: {numNodes: 1, command: [torchrun, --standalone, a.py]}}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, 'if [ $PET_NNODES = 1 ]; then torchrun --standalone a.py; fi']}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, torchrun --standalone $MORE a.py]}}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [torchrun, --standalone, a.py], spec.trainer.env: [{name: PET_NNODES, value: "1"}]}}
  - {expect: deny, base: pytorch, set: {Worker.main.command: [sh, -c, "pip install a; micromamba run --name=ml torchrun --standalone a.py"]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -lc, torchrun --standalone a.py]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "set_up; torchrun --standalone a.py"]}}
nnodes-mismatch:
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [torchrun, --nnodes=4, train.py]}, says: remove it, corrected: {spec.trainer.command: [torchrun, train.py]}}
  - {expect: warn, base: pytorch, set: {spec.nprocPerNode: "2", Worker.main.command: [sh, -c, torchrun --nnodes $WORLD_SIZE a.py]}, says: WORLD_SIZE}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [torchrun, "--nnodes=1:4", a.py]}, says: waits for 4}
  - {expect: warn, base: jobset, set: {workers.main.command: [torchrun, a.py]}, says: by default}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [accelerate, launch, --multi_gpu, --num_machines=3, a.py]}, says: set --num_machines to 2}
  - {expect: quiet, base: jobset, set: {workers.replicas: 3, workers.main.command: [torchrun, --nnodes=2, a.py]}}
  - {expect: quiet, base: jobset, set: {workers.replicas: 3, workers.main.command: [torchrun, --nnodes=6, a.py]}}
  - {expect: quiet, base: pytorch, set: {Master.main.command: null, Worker.main.command: [torchrun, --nnodes=3, a.py]}}
  - {expect: quiet, base: pytorch, set: {spec.elasticPolicy: {maxReplicas: 8, metrics: [{type: Resource}]}, Worker.main.command: [torchrun, "--nnodes=4:8", a.py]}}
node-rank-invalid:
  - {expect: deny, base: trainjob, set: {spec.trainer.command: [torchrun, --node_rank=0, train.py]}, says: remove it, corrected: {spec.trainer.command: [torchrun, train.py]}}
  - {expect: deny, base: pytorch, set: {Worker.replicas: 1, Worker.main.command: [torchrun, --node-rank, "0", a.py]}}
  - {expect: deny, base: jobset, set: {workers.main.command: [torchrun, --nnodes=2, a.py], workers.main.env: [{name: PET_NODE_RANK, value: "0"}]}, says: JOB_COMPLETION_INDEX}
  - {expect: warn, base: jobset, set: {workers.main.command: [torchrun, --nnodes=2, --master_addr=a, a.py]}}
  - {expect: warn, base: pytorch, set: {Worker.replicas: 1, Worker.main.command: [torchrun, --node_rank=2, a.py]}, says: 0 to 1}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [sh, -c, torchrun --node_rank=$RANK a.py]}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [torchrun, --node_rank=0, --rdzv_backend=c10d, --rdzv_endpoint=a, a.py]}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [accelerate, launch, --config_file=a, --multi_gpu, --num_machines=2, --machine_rank=0, a.py]}}
rendezvous-loopback:
  - {expect: deny, base: pytorch, set: {Worker.main.command: [torchrun, --master_addr=localhost, train.py]}, says: remove it}
  - {expect: deny, base: trainjob, set: {spec.trainer.command: [torchrun, --rdzv_backend=c10d, "--rdzv_endpoint=[::1]:0", a.py]}}
  - {expect: deny, base: trainjob, set: {spec.trainer.command: [sh, -c, "export A=127.0.0.1; torchrun --master_addr $A a.py"]}}
  - {expect: deny, base: pytorch, set: {spec.elasticPolicy.rdzvHost: localhost}, says: spec.elasticPolicy.rdzvHost}
  - {expect: deny, base: trainjob, set: {spec.trainer.command: [accelerate, launch, --multi_gpu, --num_machines=2, --main_process_ip=0.0.0.0, a.py]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: &local [torchrun, --master_addr=localhost, a.py], Worker.pod.hostNetwork: true}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: *local, Worker.main.envFrom: [{secretRef: {name: a}}]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [python, -m, torch.distributed.launch, --master_addr=localhost, a.py]}}
  - {expect: warn, base: jobset, set: {workers.main.command: [torchrun, --nnodes=2, a.py]}, says: by default}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: *local, spec.elasticPolicy: {}}}
  - {expect: quiet, base: pytorch, set: {Master.main.command: [torchrun, --rdzv_endpoint=localhost, a.py], spec.elasticPolicy: {}}}
  - {expect: quiet, base: pytorch, set: {spec.elasticPolicy: {rdzvHost: localhost, rdzvBackend: etcd}}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [sh, -c, ". ./settings.sh; torchrun --master_addr=localhost a.py"]}}
  - {expect: warn, base: pytorch, set: {Worker.pod.containers: [{name: pytorch, image: "train:1", command: *local}, {name: proxy, image: "proxy:1"}]}}
rendezvous-endpoint-missing:
  - expect: deny
    base: trainjob
    set: {spec.trainer.command: [torchrun, --rdzv_backend=c10d, train.py]}
    fixed: {spec.trainer.command: [torchrun, --rdzv_backend=c10d, "--rdzv_endpoint=$(PET_MASTER_ADDR):$(PET_MASTER_PORT)", train.py]}
  - {expect: deny, base: pytorch, set: {Worker.main.env: &c10d [{name: PET_RDZV_BACKEND, value: c10d}]}}
  - {expect: warn, base: pytorch, set: {Worker.main.env: *c10d, Worker.main.envFrom: [{secretRef: {name: a}}]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [torchrun, --rdzv_backend=c10d, a.py], Worker.main.env: [{name: PET_RDZV_ENDPOINT, valueFrom: {secretKeyRef: {name: a, key: a}}}]}}
  - {expect: quiet, base: trainjob, set: {spec.trainer: {numNodes: 1, env: *c10d}}}
rendezvous-id-missing:
  - {expect: warn, base: pytorch, set: {spec.elasticPolicy: {rdzvBackend: etcd, rdzvHost: etcd}}, corrected: {spec.elasticPolicy: {rdzvBackend: etcd, rdzvHost: etcd, rdzvId: demo}}}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [torchrun, --rdzv_backend=etcd-v2, --rdzv_endpoint=etcd, a.py]}, says: --rdzv_id}
  - {expect: quiet, base: pytorch, set: {spec.elasticPolicy: {rdzvBackend: etcd, rdzvHost: demo-etcd}}}
  - {expect: quiet, base: pytorch, set: {spec.elasticPolicy.rdzvBackend: etcd, Master: null, Worker.main.command: [torchrun, --rdzv_id=a, a.py]}}
python-without-ranks:
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [python, train.py]}, corrected: {spec.trainer.command: [torchrun, train.py]}}
  - {expect: warn, base: pytorch, set: {Master: null, spec.elasticPolicy: {}, Worker.main.command: [sh, -c, pip install a && python -m train]}}
  - {expect: quiet, base: trainjob, set: {spec.trainer: {numNodes: 1, command: [python, a.py]}}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [python, a.py, --rank=$(PET_NODE_RANK)]}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [python, a.py]}, runtimeSet: {spec.mlPolicy: {jax: {}}}}
nproc-without-launcher:
  - {expect: warn, base: pytorch, set: {spec.nprocPerNode: "2", Worker.main.command: [python, train.py]}, corrected: {spec.nprocPerNode: "2"}}
  - {expect: quiet, base: pytorch, set: {spec.nprocPerNode: "2", Worker.main.command: [sh, -c, WORLD_SIZE=3 python a.py]}}
  - {expect: quiet, base: pytorch, set: {spec.nprocPerNode: auto, Worker.main.command: [python, a.py]}}
  - {expect: quiet, base: pytorch, set: {spec.nprocPerNode: "2", Worker.main.command: [python, a.py, --devices=2]}}
accelerate-trains-alone:
  - {expect: warn, base: trainjob, set: {spec.trainer.command: &bare [accelerate, launch, train.py]}, corrected: {spec.trainer.command: [torchrun, train.py]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [accelerate, launch, --num_machines=3, --mixed_precision, bf16, a.py]}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: *bare, spec.trainer.resourcesPerNode.limits: {nvidia.com/gpu: 2}}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [accelerate, launch, --config_file, a.yaml, a.py]}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [sh, -c, accelerate config default && accelerate launch a.py]}}
deepspeed-without-hostfile:
  - {expect: warn, base: mpi-v2, set: {Launcher.main.command: &alone [deepspeed, train.py]}, fixed: {Launcher.main.command: [deepspeed, --hostfile=/etc/mpi/hostfile, train.py]}}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [deepspeed, --num_nodes=2, a.py]}, says: use torchrun}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [deepspeed, -H, /hosts, a.py]}}
  - {expect: quiet, base: mpi-v1, set: {Launcher.main.command: [sh, -c, cp /etc/mpi/hostfile /job/ && deepspeed a.py]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: *alone, Worker.main.volumeMounts: [{name: a, mountPath: /job}]}}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [deepspeed, --no_ssh, --node_rank=$(PET_NODE_RANK), a.py]}, says: fails}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [accelerate, launch, --use_deepspeed, --num_machines=2, a.py]}, says: =standard}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [accelerate, launch, --use_deepspeed, --num_machines=2, --config_file=a, a.py]}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [accelerate, launch, --use_deepspeed, --num_machines=2, --deepspeed_hostfile=a, a.py]}}
