roles-disagree:
  - {expect: warn, base: pytorch, set: {Master.main.args: [--epochs=10], Worker.main.args: [--epochs=3]}, says: --epochs, corrected: {Master.main.args: [--epochs=10], Worker.main.args: [--epochs=10]}}
  - {expect: warn, base: pytorch, set: {Master.main.command: [torchrun, --master_port=29500, train.py]}, says: Master.template}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [torchrun, --rdzv_id=a, train.py]}, says: rendezvous id}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [torchrun, train_old.py]}, says: their script}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [python, train.py]}, says: launcher}
  - {expect: warn, base: pytorch, set: {Master.main.command: null, Worker.main.command: null, Master.main.args: [--backend, nccl], Worker.main.args: [--backend, gloo]}}
  - {expect: quiet, base: pytorch, set: {Master.main.args: [--lr=1e-3, --log-dir=/logs, --rank=0], Worker.main.args: [--lr, "0.001", --rank=1]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [torchrun, worker.py]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [torchrun, --rdzv_backend=c10d, train.py]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [torchrun, --master_port=$(MASTER_PORT), --nproc_per_node=2, ./train.py]}}
  - {expect: warn, base: pytorch, set: {Worker.main.image: "train:2"}, says: 'Master has the tag "1"'}
  - {expect: warn, base: mpi-v2, set: {Worker.main.image: docker.io/library/train}}
  - {expect: warn, base: mpi-runtime, set: {node.main.image: "train:2"}}
  - {expect: warn, base: legacy, set: {2.main.image: "train:2"}}
  - {expect: quiet, base: tf, set: {Chief.main.image: "train:1-gpu", Worker.main.image: "train:1-gpu"}}
  - {expect: quiet, base: mpi-v2, set: {Worker.main.image: "train:1-worker"}}
  - {expect: quiet, base: pytorch, set: {Worker.main.image: "train@sha256:0123456789abcdef0123456789abcdef"}}
  - {expect: quiet, base: pytorch, set: {Worker.main.image: "train:2", Worker.main.command: [torchrun, worker.py]}}
  - {expect: warn, base: pytorch, set: {Master.main.resources.limits: &gpu {nvidia.com/gpu: 1}}, says: "Worker.template.spec.containers[0].resources: this has no GPU"}
  - {expect: warn, base: tf, set: {Worker.main.resources.limits: *gpu, PS: null}}
  - {expect: quiet, base: tf, set: {Worker.main.resources.limits: *gpu}}
  - {expect: quiet, base: paddle, set: {Worker.main.resources.limits: *gpu}}
  - {expect: quiet, base: mpi-v2, set: {Worker.main.resources.limits: *gpu}}
  - {expect: quiet, base: pytorch, set: {Master.main.resources.limits: *gpu, Worker.main.resources.claims: [{name: gpu}]}}
  - {expect: quiet, base: pytorch, set: {Master.main.resources.limits: *gpu, Worker.main.resources.limits: {nvidia.com/mig-3g.40gb: 1}}}
  - {expect: warn, base: pytorch, set: {Worker.main.resources.limits: {vpc.amazonaws.com/efa: 4}}, says: efa}
  - {expect: warn, base: pytorch, set: {Master.main.env: &eth0 [{name: NCCL_SOCKET_IFNAME, value: eth0}]}, says: NCCL_SOCKET_IFNAME}
  - {expect: warn, base: pytorch, set: {Master.main.env: *eth0, Worker.main.env: [{name: NCCL_SOCKET_IFNAME, value: ens1}]}, says: another value}
  - {expect: quiet, base: pytorch, set: {Master.main.env: *eth0, Worker.main.envFrom: [{configMapRef: {name: a}}]}}
  - {expect: quiet, base: pytorch, set: {Master.main.env: [{name: WANDB_PROJECT, value: a}, {name: NCCL_DEBUG, value: INFO}]}}
  - {expect: quiet, base: pytorch, set: {Master.main.env: [{name: MODE, value: master}], Worker.main.env: [{name: MODE, value: worker}]}}
  - {expect: warn, base: xgboost, set: {Master.main.volumeMounts: [{name: data, mountPath: /data}]}, says: /data}
  - {expect: warn, base: pytorch, set: {Worker.main.volumeMounts: &out [{name: ckpt, mountPath: /ckpt}]}}
  - {expect: quiet, base: pytorch, set: {Master.main.volumeMounts: *out}}
  - {expect: warn, base: pytorch, set: {Master.main.command: [torchrun, -m, a.train, --epochs, "3"], Worker.main.command: [torchrun, -m, a.train, --epochs=5]}, says: --epochs}
  - {expect: warn, base: tf, set: {Chief.main.command: [sh, -c, "python a.py --max_steps 30"], Worker.main.command: [sh, -c, "python a.py --max_steps 50"]}, says: --max-steps}
  - {expect: warn, base: pytorch, set: {Master.main.resources.limits: *gpu, Master.main.command: [sh, -c, "python prepare.py && torchrun train.py"]}, says: no GPU}
  - {expect: quiet, base: pytorch, set: {Master.main.command: [sh, -c, "python prepare.py && torchrun train.py"]}}
  - {expect: quiet, base: pytorch, set: {Master.main.command: [python, score.py, --model=a], Worker.main.command: [python, sample.py, --model=b]}}
  - {expect: quiet, base: pytorch, set: {Master.main.args: [--epochs, "3", --rank, "0"], Worker.main.args: [--epochs=3, --rank, "1"]}}
  - expect: warn
    base: jobset
    set:
      spec.replicatedJobs:
        - &first {name: a, template: {spec: {template: {spec: {containers: [&rank {name: a, image: a, command: [python, a.py]}]}}}}}
        - {name: b, template: {spec: {template: {spec: {containers: [{<<: *rank, resources: {limits: *gpu}}]}}}}}
  - expect: quiet
    base: jobset
    set:
      spec.replicatedJobs:
        - *first
        - {name: b, template: {spec: {template: {spec: {containers: [{<<: *rank, args: [--train], resources: {limits: *gpu}}]}}}}}
  - {expect: quiet, base: pytorch, set: {Master.main.resources: {limits: {nvidia.com/gpu: 1}}, Worker.main.resources: {limits: {gpu: 1}}}}
resource-unit:
  - {expect: deny, base: pytorch, set: {Worker.main.resources.limits.memory: 64}, says: did you mean 64Gi, corrected: {Worker.main.resources.limits.memory: 64Gi}}
  - {expect: deny, base: jobset, set: {workers.main.resources.limits.memory: 512m}, says: "0.512 bytes, so the container cannot run; did you mean 512Mi"}
  - {expect: deny, base: trainjob, set: {spec.trainer.resourcesPerNode.limits.memory: "16000"}, says: 16000Mi}
  - {expect: warn, base: torch-runtime, set: {node.main.resources.limits.memory: 64}}
  - {expect: warn, base: tf, set: {PS.main.resources.requests.memory: 512m}, says: reserves nothing}
  - {expect: warn, base: tf, set: {PS.main.resources.limits.ephemeral-storage: 100}}
  - {expect: warn, base: tf, set: {PS.main.resources.limits.cpu: 500}, says: did you mean 500m}
  - {expect: warn, base: tf, set: {PS.main.resources.requests.cpu: 4Gi}, says: "did you mean 4?"}
  - {expect: quiet, base: tf, set: {PS.main.resources: {requests: {cpu: 192, memory: 0}, limits: {cpu: 1000, memory: 1288490188800m}}}}
request-above-limit:
  - {expect: quiet, base: tf, set: {PS.main.resources: {requests: {memory: 32Gi}, limits: {memory: 64}}}}
size-limit-too-small:
  - expect: warn
    base: jax
    set: {Worker.main.volumeMounts: &shm [{name: shm, mountPath: /dev/shm}], Worker.pod.volumes: &small [{name: shm, emptyDir: {medium: Memory, sizeLimit: 64Mi}}]}
    corrected: {Worker.main.volumeMounts: *shm, Worker.pod.volumes: [{name: shm, emptyDir: {medium: Memory, sizeLimit: 8Gi}}]}
  - {expect: warn, base: jobset, set: {workers.pod.volumes: [{name: a, emptyDir: {sizeLimit: 8}}]}, says: 8Gi}
  - {expect: quiet, base: jax, set: {Worker.main.volumeMounts: [{name: shm, mountPath: /keys}], Worker.pod.volumes: *small}}
claim-never-mounted:
  - expect: warn
    base: jax
    set: {Worker.pod.volumes: &claim [{name: ckpt, persistentVolumeClaim: {claimName: ckpt}}]}
    corrected: {Worker.pod.volumes: *claim, Worker.main.volumeMounts: *out}
  - {expect: warn, base: trainjob, set: {spec.podTemplateOverrides: [{targetJobs: [{name: node}], spec: {volumes: *claim}}]}, says: podTemplateOverrides}
  - {expect: quiet, base: torch-runtime, set: {node.pod.volumes: *claim}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.pod.volumes: *claim, Worker.pod.volumes: *claim, Worker.main.volumeMounts: *out}}
  - {expect: quiet, base: jax, set: {Worker.pod.volumes: *claim, Worker.main.volumeMounts: [{name: ckpts, mountPath: /a}]}}
  - {expect: quiet, base: jax, set: {Worker.pod.volumes: *claim, Worker.main.volumeDevices: [{name: ckpt, devicePath: /dev/a}]}}
sidecar-never-exits:
  - expect: warn
    base: jax
    set: {Worker.pod.containers: [&jax {name: jax, image: "train:1"}, &board {name: board, image: "train:1", command: [tensorboard, --logdir, /logs]}]}
    says: never succeeds
    corrected: {Worker.pod.initContainers: [{<<: *board, restartPolicy: Always}]}
  - {expect: warn, base: jax, set: {Worker.pod.containers: [*jax, {name: logs, image: "fluent/fluent-bit:3"}]}}
  - {expect: warn, base: jax, set: {Worker.pod.containers: [*jax, {name: a, image: a, ports: [{containerPort: 9400}]}]}}
  - {expect: warn, base: jax, set: {Worker.pod.containers: [*jax, {name: a, image: a, readinessProbe: {tcpSocket: {port: 1}}}]}}
  - {expect: warn, base: jobset, set: {workers.pod.containers: [*board, {<<: *jax, ports: [{containerPort: 1}]}]}, says: '"board"'}
  - {expect: warn, base: pytorch, set: {Worker.pod.containers: &both [{name: pytorch, image: a}, *board]}, says: outlive}
  - {expect: quiet, base: pytorch, set: {Worker.pod.containers: *both, spec.runPolicy.cleanPodPolicy: Running}}
  - {expect: quiet, base: mpi-v2, set: {Worker.pod.containers: *both}}
  - {expect: quiet, base: mpi-runtime, set: {node.pod.containers: [{name: node, image: a}, *board]}}
  - {expect: quiet, base: jax, set: {Worker.pod.containers: [*jax, {name: a, image: a, command: [sh, -c, "tensorboard & until test -e /done; do sleep 1; done"]}]}}
  - {expect: quiet, base: jax, set: {Worker.pod.containers: [*jax, {name: a, image: redis, command: [cp, /a, /b]}]}}
  - {expect: warn, base: jax, set: {Worker.pod.containers: [*jax, &loop {name: usage, image: a, command: [sh, -c, "while true; do nvidia-smi; sleep 60; done"]}]}}
  - {expect: warn, base: jobset, set: {workers.pod.containers: [*loop, *jax]}, says: '"usage"'}
  - {expect: warn, base: jax, set: {Worker.pod.containers: [*jax, {name: a, image: a, command: [sleep, 30d]}]}}
  - {expect: quiet, base: jax, set: {Worker.pod.containers: [{<<: *jax, command: [sleep, infinity]}, *loop]}}
  - {expect: quiet, base: jax, set: {Worker.pod.containers: [*jax, {name: a, image: a, command: [python, eval.py, --report_to, tensorboard]}]}}
  - {expect: quiet, base: jax, set: {Worker.pod.containers: [*jax, {name: a, image: a, command: [sh, -c, "pip install tensorboard && python export.py"]}]}}
  - {expect: quiet, base: jax, set: {Worker.pod.containers: [*jax, {name: a, image: redis, args: [redis-cli, ping]}]}}
  - {expect: quiet, base: jax, set: {Worker.pod.containers: [*jax, *board], Worker.pod.shareProcessNamespace: true}}
secret-in-manifest:
  - expect: warn
    base: jax
    set: {Worker.main.env: &token [{name: HF_TOKEN, value: hf_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx}]}
    says: HF_TOKEN
    corrected: {Worker.main.env: [{name: HF_TOKEN, valueFrom: {secretKeyRef: {name: hub, key: token}}}]}
  - {expect: warn, base: torch-runtime, set: {node.pod.initContainers: [{name: a, image: a, env: [{name: DB_PASSWORD, value: madeupword}]}]}}
  - {expect: warn, base: jobset, set: {workers.main.args: [--api_key, 0a1b2c3d4e5f0a1b]}}
  - {expect: warn, base: mpi-v2, set: {Worker.main.command: [sh, -c, "git clone https://me:madeUp@host.example/a"]}, says: password in a URL}
  - {expect: warn, base: trainjob, runtime: unread, set: {spec.trainer.env: *token}}
  - {expect: warn, base: trainjob, set: {spec.initializer.model.storageUri: "s3://me:madeUp@host.example/a"}, says: storageUri}
  - {expect: warn, base: trainjob, set: {spec.podSpecOverrides: [{targetJobs: [{name: node}], containers: [{name: a, env: *token}]}]}}
  - {expect: quiet, base: trainjob, runtimeSet: {node.main.env: *token}}
  - {expect: quiet, base: jax, set: {Worker.main.env: [{name: HF_TOKEN, value: "<your token>"}], Worker.main.args: [--token, $(HF_TOKEN), --max_tokens, "12345678"]}}
