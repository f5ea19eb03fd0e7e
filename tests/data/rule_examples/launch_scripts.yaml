exit-code-hidden:
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun train.py | tee log"]}, corrected: {Worker.main.command: [bash, -c, "set -eo pipefail; torchrun train.py | tee log"]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun train.py; echo done"]}, corrected: {Worker.main.command: [bash, -c, "set -e; torchrun train.py; echo done"]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "set -e; torchrun train.py && echo trained; date"]}, corrected: {Worker.main.command: [bash, -c, "set -e; torchrun train.py && echo trained && date"]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun train.py & wait"]}, corrected: {Worker.main.command: [bash, -c, "torchrun train.py & wait $!"]}}
  - {expect: warn, base: tf, set: {Worker.main.command: [sh, -c, "python a.py 2>&1 | tee log"]}, says: use bash}
  - {expect: warn, base: mpi-v2, set: {Launcher.main.command: [bash, -c, "horovodrun -np 2 python a.py; sleep 60"]}}
  - {expect: warn, base: jobset, set: {workers.main.command: [bash, -c, "bash train.sh; echo done"]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun train.py\naws s3 sync /out s3://runs/a"]}, says: ends with aws}
  - {expect: warn, base: tf, set: {Chief.main.command: [sh, -c, "python train.py; ls -l /out"]}}
  - {expect: warn, base: mpi-v2, set: {Launcher.main.command: [bash, -c, "mpirun -np 2 python train.py |& tee out"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "set -e\ntorchrun train.py\naws s3 sync /out s3://runs/a"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun train.py > >(tee log) 2>&1"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun train.py || { echo failed; exit 1; }"]}}
  - {expect: quiet, base: jax, set: {Worker.main.command: [bash, -c, "python train.py; exit 0"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun a.py && echo done"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun a.py; code=$?; echo done; exit $code"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun a.py || true; echo done"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun a.py | grep -q Passed"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun a.py; python upload.py"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, ". ./common.sh; torchrun a.py | tee log"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun a.py; test -f model || exit 1; echo done"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "python -c 'import torch'; sleep 60"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -euo, pipefail, -c, "torchrun a.py | tee log; echo done"]}}
training-in-background:
  - {expect: deny, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun train.py &"]}, corrected: {Worker.main.command: [bash, -c, "torchrun train.py"]}}
  - {expect: deny, base: tf, set: {Worker.main.command: [bash, -c, "nohup python a.py | tee log & echo started"]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun a.py & sleep 10"]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "set_up; torchrun a.py &"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "python serve.py & python a.py"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun a.py & while kill -0 $!; do sleep 5; done"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun a.py & tail --pid=$! -f log"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "trap wait EXIT; torchrun a.py &"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun a.py & sleep infinity"]}}
script-line-break:
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun train.py\n  --lr 1e-4"]}, corrected: {Worker.main.command: [bash, -c, "torchrun train.py \\\n  --lr 1e-4"]}, says: --lr}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "exec torchrun a.py \\ \n  --lr 1"]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun a.py \\\n  # --resume \\\n  optim.lr=1"]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "cd /app torchrun train.py"]}, says: argument of cd, corrected: {Worker.main.command: [bash, -c, "cd /app && torchrun train.py"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "case $1 in\n--a|-b) A=1;;\n--c) A=2;;\nesac"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "[[ -f a &&\n -d b ]] && torchrun a.py"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "A=(\n--lr 1\n); cat <<END\n--b\nEND"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "pip install deepspeed; echo python a.py"]}}
script-not-closed:
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun train.py --name \"a"]}, corrected: {Worker.main.command: [bash, -c, "torchrun train.py --name \"a\""]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "echo it's time; torchrun a.py"]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "if true; then torchrun a.py fi"]}, says: fi}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "# it's time\ncat <<END\nit's\nEND\ntorchrun a.py"]}}
script-needs-bash:
  - {expect: warn, base: pytorch, set: {Worker.main.command: [sh, -c, "source venv/bin/activate; torchrun train.py"]}, corrected: {Worker.main.command: [bash, -c, "source venv/bin/activate; torchrun train.py"]}}
  - {expect: warn, base: tf, set: {Worker.main.command: [/bin/sh, -c, "python a.py &> log"]}}
  - {expect: warn, base: pytorch, set: {Worker.main.command: [sh, -c, "if [[ -f a ]]; then ./a; fi"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [sh, -c, ". venv/bin/activate; torchrun a.py"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [sh, -c, "source a; python a.py"], Worker.main.image: "python:3-alpine"}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [sh, -c, "set -o pipefail 2>/dev/null || true; torchrun a.py"]}}
version-bound-unquoted:
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "pip install peft>=0.13 && torchrun train.py"]}, corrected: {Worker.main.command: [bash, -c, "pip install 'peft>=0.13' && torchrun train.py"]}}
  - {expect: warn, base: tf, set: {Worker.main.command: [bash, -c, "uv pip install numpy<2 torch; python a.py"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "pip install peft==0.13 >/dev/null 2>&1; echo 1 > 2"]}}
command-never-exits:
  - {expect: warn, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun train.py; sleep infinity"]}, corrected: {Worker.main.command: [bash, -c, "torchrun train.py"]}}
  - {expect: warn, base: jobset, set: {workers.main.command: [bash, -c, "python a.py > log & tail -f log"]}}
  - {expect: warn, base: mpi-v2, set: {Launcher.main.command: [bash, -c, "mpirun ./a && while true; do sleep 60; done"]}, says: the loop}
  - {expect: warn, base: tf, set: {PS.pod.initContainers: [{name: board, image: "a:1", command: [tensorboard, --logdir=/logs]}]}, says: never starts}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun a.py || sleep infinity"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "pip install a; sleep infinity"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "torchrun a.py; while true; do test -f done && break; sleep 5; done"]}}
  - {expect: quiet, base: pytorch, set: {Worker.main.command: [bash, -c, "tensorboard --logdir logs & torchrun a.py"]}}
  - {expect: quiet, base: mpi-v2, set: {Worker.main.command: [bash, -c, "python prepare.py; /usr/sbin/sshd -De"]}}
