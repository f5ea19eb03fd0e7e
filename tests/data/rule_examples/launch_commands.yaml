command-malformed:
  - {expect: deny, base: pytorch, set: {Worker.main.command: [torchrun train.py --epochs=3]}, fixed: {Worker.main.command: [torchrun, train.py, --epochs=3]}}
  - {expect: deny, base: tf, set: {Worker.main.command: [/bin/bash -c, python a.py]}, fixed: {Worker.main.command: [/bin/bash, -c, python a.py]}}
  - {expect: deny, base: jobset, set: {workers.main.command: ["./a --note 'b c' --in=$(IN)\n"]}, fixed: {workers.main.command: [./a, --note, b c, --in=$(IN)]}}
  - {expect: deny, base: trainjob, set: {spec.trainer.command: [python], spec.trainer.args: [a.py --lr 1]}, says: spec.trainer.args, fixed: {spec.trainer.command: [python], spec.trainer.args: [a.py, --lr, "1"]}}
  - {expect: deny, base: jax, set: {Worker.main.command: [python, -m train]}, fixed: {Worker.main.command: [python, -m, train]}}
  - {expect: deny, base: tf, set: {Worker.main.command: [cd /a && python a.py]}, says: sh -c}
  - {expect: deny, base: tf, set: {Worker.main.command: [bash, -c python a.py]}}
  - {expect: deny, base: tf, set: {Worker.main.command: [bash, -c]}, says: no script}
  - {expect: deny, base: tf, set: {Worker.pod.initContainers: [{name: a, image: a, command: [echo $HOME]}]}}
  - {expect: deny, base: tf, set: {Worker.main.command: [--lr=1], Worker.main.args: [--a]}, fixed: {Worker.main.args: [--lr=1, --a]}, safe: false}
  - {expect: deny, base: tf, set: {Worker.main.command: [--lr=1]}, fixed: {Worker.main.args: [--lr=1]}, safe: false}
  - {expect: deny, base: tf, set: {Worker.main.command: [NCCL_DEBUG=INFO python train.py --lr=1]}, says: sh -c}
  - {expect: deny, base: tf, set: {Worker.main.command: [exec python train.py]}, says: sh -c}
  - {expect: quiet, base: tf, set: {Worker.main.command: [conda, run, -n, ml, python a.py]}}
  - {expect: warn, base: tf, set: {Worker.main.command: [./train data.csv]}}
  - {expect: warn, base: torch-runtime, set: {node.main.command: [torchrun a.py]}, fixed: {node.main.command: [torchrun, a.py]}}
  - {expect: quiet, base: torch-runtime, set: {node.main.command: [bash, -c]}}
  - {expect: quiet, base: tf, set: {Worker.main.command: [/opt/python tools/train]}}
  - {expect: quiet, base: tf, set: {Worker.main.command: [python, my train.py, a.py b]}}
  - {expect: quiet, base: tf, set: {Worker.main.command: [python, -W ignore, -c, import a.py ]}}
  - {expect: quiet, base: tf, set: {Worker.main.args: [python a.py]}}
  - {expect: deny, base: tf, set: {Worker.main.command: [$(RUN)], Worker.main.env: [{name: RUN, value: python a.py}]}}
  - {expect: quiet, base: tf, set: {Worker.main.command: [env, A-B=c -d, python, a.py]}}
  # Katib joins a trial's words, and runs them with sh -c.
  - {expect: quiet, base: tf, set: {Worker.main.command: [python a.py], metadata.ownerReferences: &trial [{apiVersion: kubeflow.org/v1beta1, kind: Trial}]}}
shell-arguments-lost:
  - {expect: deny, base: pytorch, set: {Worker.main.command: [sh, -c, torchrun, train.py]}, fixed: {Worker.main.command: [sh, -c, torchrun train.py]}}
  - {expect: deny, base: tf, set: {Worker.main.command: [bash, -ec, python], Worker.main.args: [a.py, b c]}, fixed: {Worker.main.command: [bash, -ec, python a.py 'b c']}}
  - {expect: deny, base: jobset, set: {workers.main.command: [sh, -c], workers.main.args: [python3, a.py, "&&", b]}}
  - {expect: warn, base: tf, set: {Worker.main.command: [sh, -c, pip install a, python a.py]}, says: '"python a.py"'}
  - {expect: warn, base: tf, set: {Worker.main.command: [sh, -c, python "$@"], Worker.main.args: [a.py, --b]}, fixed: {Worker.main.command: [sh, -c, python "$@", sh], Worker.main.args: [a.py, --b]}}
  - {expect: quiet, base: tf, set: {Worker.main.command: [sh, -c, python "$0" "$@", a.py, --b]}}
  - {expect: quiet, base: tf, set: {Worker.main.command: [sh, -c, . ./run.sh, sh, --b]}}
  - {expect: quiet, base: tf, set: {Worker.main.command: [bash, -c, --, python a.py, bash]}}
  - {expect: quiet, base: tf, set: {Worker.main.command: [bash, run.sh, -c, python, a.py]}}
  - {expect: quiet, base: tf, set: {Worker.main.command: [sh, -c, python, a.py], metadata.ownerReferences: *trial}}
launcher-arguments-joined:
  - {expect: deny, base: pytorch, set: {Worker.main.command: [torchrun, --nnodes 3, train.py]}, fixed: {Worker.main.command: [torchrun, --nnodes, "3", train.py]}}
  - {expect: deny, base: trainjob, set: {spec.trainer.command: [torchrun, --rdzv_id=a --nnodes=2 a.py]}, fixed: {spec.trainer.command: [torchrun, --rdzv_id=a, --nnodes=2, a.py]}}
  - {expect: deny, base: pytorch, set: {Worker.main.command: [accelerate, launch, a.py --b]}, fixed: {Worker.main.command: [accelerate, launch, a.py, --b]}}
  - {expect: deny, base: pytorch, set: {Worker.main.command: [sh, -c, 'torchrun \ --nnodes=3 \ a.py']}, says: backslash}
  - {expect: deny, base: pytorch, set: {Worker.main.command: [sh, -c, 'A="--nnodes 3"; torchrun "$A" a.py']}}
  - {expect: warn, base: mpi-v2, set: {Launcher.main.command: [mpirun, -np 2, ./a]}, fixed: {Launcher.main.command: [mpirun, -np, "2", ./a]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [torchrun, "--nnodes=3 ", --log_dir=/my logs, my a.py, --b c]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [torchrun, -r 3, a.py]}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.command: [mpirun, -mca, plm_rsh_args, -p 2222, -x, A=b -c, ./a]}}
launcher-script-is-interpreter:
  - {expect: deny, base: pytorch, set: {Worker.main.command: [torchrun, python, train.py]}, fixed: {}}
  - {expect: deny, base: trainjob, set: {spec.trainer.command: [torchrun, bash, a.sh]}, fixed: {spec.trainer.command: [torchrun, --no_python, bash, a.sh]}}
  - {expect: deny, base: jobset, set: {workers.main.command: [sh, -c, accelerate launch /usr/bin/python3 a.py]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [torchrun, --no_py, python, a.py]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [torchrun, python, a.py], Worker.main.env: [{name: PET_NO_PYTHON, value: "1"}]}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.command: [mpirun, python, a.py]}}
  - {expect: deny, base: pytorch, set: {Worker.main.command: [torchrun, /venv/bin/python, a.py]}, fixed: {Worker.main.command: [torchrun, --no_python, /venv/bin/python, a.py]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [/scripts/torchrun, python, train.py]}, fixed: {Worker.main.command: [/scripts/torchrun, train.py]}}
launcher-value-invalid:
  - {expect: deny, base: pytorch, set: {Worker.main.command: [torchrun, --nnodes=2-3, train.py]}, corrected: {Worker.main.command: [torchrun, --nnodes=3, train.py]}}
  - {expect: deny, base: trainjob, set: {spec.trainer.command: [torchrun, '--master_port="29500"', a.py]}}
  - {expect: deny, base: trainjob, set: {spec.trainer.command: [accelerate, launch, --num_processes, auto, a.py]}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [torchrun, --node_rank=$(RANK), "--nnodes=${trialParameters.n}", a.py]}}
torchrun-flag-unknown:
  - {expect: warn, base: pytorch, set: {Worker.main.command: [torchrun, --nprocs_per_node=2, train.py]}, says: --nproc-per-node, corrected: {Worker.main.command: [torchrun, --nproc_per_node=2, train.py]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [torchrun, --nproc=2, a.py, --epochs=3]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [torchrun, --nproc_per-node=2, a.py]}, says: --nproc-per-node}
launcher-flag-unknown:
  - {expect: warn, base: pytorch, set: {Worker: null, Master.main.command: [deepspeed, --num-gpus=1, train.py]}, says: --num_gpus, corrected: {Worker: null, Master.main.command: [deepspeed, --num_gpus=1, train.py]}}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [accelerate, launch, --nnodes, "2", a.py]}, says: --num_machines}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [accelerate, launch, --epochs, "2", a.py]}, says: after the script}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [accelerate, launch, --num-machines=2, --fsdp_version, "2", --fp16, a.py, --nnodes=2]}}
launcher-flags-conflict:
  - {expect: deny, base: trainjob, set: {spec.trainer.command: [accelerate, launch, --multi_gpu, --use_fsdp, train.py]}, corrected: {spec.trainer.command: [accelerate, launch, --use_fsdp, train.py]}}
  - {expect: deny, base: trainjob, set: {spec.trainer.command: [accelerate, launch, --multi_gpu, --num_processes=1, a.py]}}
  - {expect: deny, base: trainjob, set: {spec.trainer.command: [accelerate, launch, --use_fsdp, --num_processes=1, --num_machines=2, a.py]}, says: set it to 2}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [accelerate, launch, --multi_gpu, --num_machines=2, a.py], spec.trainer.resourcesPerNode.limits: {nvidia.com/gpu: 1}}}
  - {expect: deny, base: mpi-v2, set: {Launcher.main.command: [deepspeed, --num_gpus=2, --include, "localhost:0,1", a.py]}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.command: [deepspeed, --num_gpus=-1, --include, "localhost:0,1", a.py]}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.command: [sh, -c, 'deepspeed --num_gpus=2 --exclude="$BAD" a.py']}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [accelerate, launch, --multi_gpu, a.py, --cpu]}}
  - {expect: deny, base: pytorch, set: {Worker.main.command: [accelerate, launch, --multi_gpu, --num_processes=1, a.py], Worker.main.resources: {limits: {nvidia.com/gpu: 2}}}, says: set --num_processes to 2}
operator-needs-shell:
  - {expect: warn, base: pytorch, set: {Worker.main.command: [pip, install, peft, "&&", torchrun, train.py]}, corrected: {Worker.main.command: [sh, -c, pip install peft && torchrun train.py]}}
  - {expect: warn, base: tf, set: {Worker.main.command: [python, a.py], Worker.main.args: [--lr=1, ">", log]}, says: args}
  - {expect: quiet, base: tf, set: {Worker.main.command: [python, a.py, --separator, "|"]}}
  - {expect: quiet, base: tf, set: {Worker.main.command: [/entrypoint.sh, a, "&&", b]}}
  - {expect: quiet, base: tf, set: {Worker.main.args: [a, "&&", b]}}
launcher-flag-after-script:
  - {expect: warn, base: pytorch, set: {Worker.main.command: [torchrun, train.py, --nproc_per_node=2]}, corrected: {Worker.main.command: [torchrun, --nproc_per_node=2, train.py]}}
  - {expect: warn, base: mpi-v2, set: {Launcher.main.command: [sh, -c, deepspeed a.py --hostfile /etc/mpi/hostfile]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [torchrun, --nnodes=3, a.py, --nnodes=3, --master_addr=a]}}
variable-needs-shell:
  - {expect: deny, base: pytorch, set: {Worker.main.command: [torchrun, --node_rank=$RANK, train.py]}, fixed: {Worker.main.command: [torchrun, --node_rank=$(RANK), train.py]}}
  - expect: deny
    base: trainjob
    set: {spec.trainer.command: [torchrun, --rdzv_endpoint, "${PET_MASTER_ADDR}:$PET_MASTER_PORT", a.py, $PET_NNODES]}
    fixed: {spec.trainer.command: [torchrun, --rdzv_endpoint, "$(PET_MASTER_ADDR):$(PET_MASTER_PORT)", a.py, $(PET_NNODES)]}
    safe: false
  - {expect: deny, base: trainjob, set: {spec.trainer.command: [torchrun, "--nproc_per_node=${GPUS:-8}", a.py]}, says: set it in env}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [torchrun, --rdzv_id=$JOB, a.py]}}
  - {expect: warn, base: tf, set: {Worker.main.command: [python, a.py, --data=$HOME/data]}}
  - {expect: warn, base: torch-runtime, set: {node.main.command: [torchrun, --node_rank=$PET_NODE_RANK, a.py]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [torchrun, --no-python, bash, -c, python a.py $RANK]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [python, a.py, $$RANK, "${DATA}", "${oc.env:RANK}", ^a$]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [python, -c, "import os; os.system('echo $RANK')"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [/entrypoint.sh, --rank=$RANK]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: null, Worker.main.args: [torchrun, --node_rank=$RANK, a.py]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [torchrun, --node_rank=$RANK, a.py], metadata.ownerReferences: *trial}}
variable-not-set:
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [torchrun, --node_rank=$(RANK), train.py]}, says: use PET_NODE_RANK, corrected: {spec.trainer.command: [torchrun, train.py]}}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [bash, -c, 'ARGS="--master_addr $MASTER_ADDR"; torchrun $ARGS a.py']}, says: MASTER_ADDR}
  - {expect: warn, base: tf, set: {Worker.main.command: [python, a.py, --data=$(DATA_DIR)]}}
  - {expect: warn, base: jobset, set: {workers.template.spec.completionMode: NonIndexed, workers.main.args: [$(JOB_COMPLETION_INDEX)]}}
  - {expect: quiet, base: jobset, set: {workers.main.args: [$(JOB_COMPLETION_INDEX)]}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [bash, -c, 'echo $RANK $(NPROC); RANK=$PET_NODE_RANK; torchrun --node_rank=$RANK a.py ${WORLD_SIZE:-1}']}}
  - {expect: quiet, base: tf, set: {Worker.main.command: [python, a.py, $(DB_SERVICE_HOST), $(modelDir), $$(RANK)]}}
  - {expect: quiet, base: tf, set: {Worker.main.command: [python, a.py, $(DATA_DIR)], Worker.main.envFrom: [{configMapRef: {name: a}}]}}
env-not-expanded:
  - expect: warn
    base: jax
    set: {Worker.main.env: [{name: STORE, value: "$(HOST):80"}, {name: HOST, value: store}]}
    corrected: {Worker.main.env: [{name: HOST, value: store}, {name: STORE, value: "$(HOST):80"}]}
  - {expect: warn, base: trainjob, set: {spec.trainer.env: [{name: MASTER_ADDR, value: $(PET_MASTER_ADDR)}]}, says: after the job's own}
  - {expect: warn, base: torch-runtime, set: {node.main.env: [{name: RANK, value: $(JOB_COMPLETION_INDEX)}]}}
  - {expect: warn, base: trainjob, set: {spec.trainer.env: [{name: RANK, value: $PET_NODE_RANK}]}, says: no shell}
  - {expect: warn, base: tf, set: {Worker.main.env: [{name: A, value: a}, {name: B, value: "${A}/b"}]}, fixed: {Worker.main.env: [{name: A, value: a}, {name: B, value: $(A)/b}]}}
  - {expect: quiet, base: tf, set: {Worker.main.env: [{name: a, value: $(b)}, {name: b, value: $(b)}, {name: PATH, value: "/a:$PATH"}]}}
  - {expect: quiet, base: jax, set: {Worker.main.env: [{name: A, value: "2"}, {name: SUM, value: $(($A+1))}]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.env: [{name: SCRIPT, value: echo $RANK}, {name: A, value: $$(RANK)}]}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.env: [{name: A, value: own}]}, runtimeSet: {node.main.env: [{name: A, value: a}, {name: B, value: $(A)}]}}
