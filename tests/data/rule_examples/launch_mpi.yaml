mpi-env-not-forwarded:
  - expect: warn
    base: mpi-v2
    set: {Launcher.main.env: &env [{name: MODEL, value: small}]}
    corrected: {Launcher.main.env: *env, Launcher.main.command: [mpirun, -x, MODEL, -np, "2", ./train]}
  - {expect: warn, base: mpi-v2, set: {Worker.main.env: *env}, says: set it on the launcher}
  - {expect: warn, base: trainjob, set: {spec.trainer.env: *env}, runtime: mpi-runtime}
  - {expect: warn, base: mpi-v1, set: {Launcher.main.env: *env, Launcher.main.command: &open [sh, -c, mpirun --allow-run-as-root ./a]}}
  - {expect: quiet, base: mpi-v1, set: {Launcher.main.env: *env, Launcher.main.command: *open, Worker.main.env: *env}}
  - {expect: quiet, base: trainjob, set: {spec.trainer: {numNodes: 1, env: *env, command: [mpirun, -n, "1", ./a]}}, runtime: mpi-runtime}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.env: *env, Launcher.main.command: &chosen [mpirun, -x, PATH, ./a]}}
  - {expect: warn, base: mpi-v2, set: {Launcher.main.env: [{name: NCCL_IB_HCA, value: mlx5}], Launcher.main.command: *chosen}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.env: *env, spec.mpiImplementation: Intel}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.env: *env, Launcher.main.command: [mpirun, ./a, $(MODEL)]}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.env: *env, Launcher.main.command: [mpirun, --mca, mca_base_env_list, MODEL, ./a]}}
  - {expect: quiet, base: mpi-v2, set: {Worker.main.env: *env, Worker.main.command: [sh, -c, env >> /etc/environment; exec sshd -De]}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.env: [{name: OMPI_ALLOW_RUN_AS_ROOT, value: "1"}]}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.env: [{name: UCX_TLS, value: "self,sm,cuda_ipc"}]}}
  - {expect: warn, base: mpi-v2, set: {Launcher.main.env: [{name: UCX_TLS, value: ^sm}]}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.env: *env, Launcher.main.command: [mpirun, --prtemca, prte_fwd_environment, "1", --hostfile, /etc/mpi/hostfile, ./a]}}
mpi-workers-unused:
  - expect: warn
    base: mpi-v2
    set: {Launcher.main.command: &fifth [mpirun, --prtemca, plm_ssh_no_tree_spawn, "1", ./train]}
    fixed: {Launcher.main.command: [mpirun, --hostfile, /etc/mpi/hostfile, --prtemca, plm_ssh_no_tree_spawn, "1", ./train]}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: &torchrun [torchrun, a.py]}, runtime: mpi-runtime, corrected: {spec.trainer.command: [mpirun, python, a.py]}}
  - {expect: warn, base: mpi-v1, set: {Launcher.main.command: *torchrun}, says: PyTorchJob}
  - {expect: quiet, base: trainjob, set: {spec.trainer: {numNodes: 1, command: *torchrun}}, runtime: mpi-runtime}
  - {expect: quiet, base: mpi-v1, set: {Launcher.main.command: *torchrun, Worker.main.command: *torchrun}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.command: *fifth, Launcher.main.env: [{name: PRTE_MCA_prte_default_hostfile, value: /etc/mpi/hostfile}]}}
mpi-launcher-gpu-unused:
  - {expect: warn, base: mpi-v2, set: {Launcher.main.resources.limits: &gpu {nvidia.com/gpu: 1}, Worker.main.resources.limits: *gpu}, corrected: {Worker.main.resources.limits: *gpu}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.main.resources.limits: *gpu, spec.runLauncherAsWorker: true}}
  - {expect: quiet, base: mpi-v1, set: {Launcher.main.resources.limits: *gpu}}
mpi-worker-without-sshd:
  - {expect: warn, base: mpi-v2, set: {Worker.main.command: &sleep [sleep, infinity]}}
  - expect: deny
    base: trainjob
    set: {spec.trainer.command: [mpirun, ./other]}
    runtime: mpi-runtime
    runtimeSet: &labelled {node.template.metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}}
  - expect: warn
    base: trainjob
    set: {spec.trainer.command: [mpirun, ./other]}
    runtime: mpi-runtime
    runtimeSet: {<<: *labelled, node.main.lifecycle: {postStart: {exec: {command: [/start.sh]}}}}
  - {expect: warn, base: trainjob, set: {spec.trainer.command: [mpirun, -n, "1", ./other]}, runtime: mpi-runtime, runtimeSet: *labelled}
  - {expect: warn, base: trainjob, set: {spec.trainer.args: [--epochs=3]}, runtime: mpi-runtime, runtimeSet: *labelled, says: spec.trainer.args}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [./start.sh]}, runtime: mpi-runtime, runtimeSet: *labelled}
  - {expect: quiet, base: trainjob, set: {spec.trainer.command: [sh, -c, /usr/sbin/sshd; mpirun ./a]}, runtime: mpi-runtime, runtimeSet: *labelled}
  - {expect: quiet, base: mpi-v2, set: {Worker.main.command: [sh, -c, service ssh start; sleep infinity]}}
  - {expect: quiet, base: mpi-v2, set: {Worker.main.command: *sleep, Launcher.main.env: [{name: OMPI_MCA_plm_rsh_agent, value: /agent}]}}
  - {expect: quiet, base: mpi-v1, set: {Worker.main.command: *sleep}}
mpi-host-network-port:
  - {expect: warn, base: mpi-v2, set: {Worker.pod.hostNetwork: true}, corrected: {Worker.pod.hostNetwork: true, Worker.main.ports: [{containerPort: 2222}]}}
  - {expect: warn, base: trainjob, set: {spec.trainer.numNodes: 3}, runtime: mpi-runtime, runtimeSet: {node.pod.hostNetwork: true}}
  - {expect: quiet, base: mpi-v2, set: {Worker.pod.hostNetwork: true, Worker.replicas: 1}}
  - expect: quiet
    base: mpi-v2
    set: {Worker.pod.hostNetwork: true, Worker.pod.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a}]}
  - {expect: warn, base: mpi-v2, set: {Worker.pod.hostNetwork: true, Worker.main.ports: &ssh [{containerPort: 22}]}, says: port 22}
  - {expect: quiet, base: mpi-v2, set: {Worker.pod.hostNetwork: true, Worker.main.ports: *ssh, Worker.main.command: [sh, -c, sshd -Dp2222]}}
mpi-ssh-key-readable:
  - {expect: warn, base: mpi-v2, set: {Launcher.pod.securityContext.fsGroup: 2000}}
  - {expect: quiet, base: mpi-v2, set: {Launcher.pod.securityContext.fsGroup: 2000, Launcher.main.securityContext.runAsUser: 1000}}
  - {expect: quiet, base: mpi-v2, set: {Worker.pod.securityContext.fsGroup: 2000}}
