rdzv-conf-empty:
  - {expect: deny, base: pytorch, set: {spec.elasticPolicy.rdzvConf: []}, fixed: {spec.elasticPolicy: {}}}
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
  - {expect: quiet, base: pytorch, set: {Master: null, spec.elasticPolicy: &two {minReplicas: 2, maxReplicas: 2}, Worker.main.env: [{name: PET_NNODES, value: "2"}]}}
  - {expect: warn, base: pytorch, set: {Master: null, spec.elasticPolicy: *two, Worker.main.env: [{name: PET_NNODES, value: "4"}]}}
  - {expect: warn, base: pytorch, set: {spec.nprocPerNode: "2", Worker.main.env: [{name: PET_NPROC_PER_NODE, value: "4"}]}, says: spec.nprocPerNode}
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
min-available-above-pods:
  - {expect: warn, base: mpi-v2, set: {spec.runPolicy.schedulingPolicy.minAvailable: 4}}
  - {expect: quiet, base: mpi-v2, set: {spec.runPolicy.schedulingPolicy.minAvailable: 3}}
mpi-gang-deadlock:
  - {expect: warn, base: mpi-v2, set: {spec.launcherCreationPolicy: WaitForWorkersReady, Worker.pod.schedulerName: volcano}}
  - {expect: quiet, base: mpi-v2, set: {spec.launcherCreationPolicy: WaitForWorkersReady}}
  - {expect: quiet, base: mpi-v2, set: {spec.launcherCreationPolicy: WaitForWorkersReady, spec.runPolicy.schedulingPolicy.minAvailable: 2}}
mpi-worker-replicas:
  - {expect: deny, base: mpi-v2, old: {}, set: {Worker.replicas: 0}}
  - {expect: quiet, base: mpi-v2, set: {Worker.replicas: 0}}
mpi-no-workers:
  - {expect: warn, base: mpi-v1, set: {Worker.replicas: null}}
  - {expect: quiet, base: mpi-v2, set: {Worker: null}}
mpi-setting-invalid:
  - {expect: deny, base: mpi-v2, set: {spec.slotsPerWorker: -1}}
  - {expect: deny, base: mpi-v2, set: {spec.mpiImplementation: openmpi}, fixed: {spec.mpiImplementation: OpenMPI}}
  - {expect: deny, base: mpi-v2, set: {spec.launcherCreationPolicy: atStartup}, says: did you mean "AtStartup", fixed: {spec.launcherCreationPolicy: AtStartup}, safe: false}
  - {expect: quiet, base: mpi-v2, set: {spec.mpiImplementation: MPICH}}
  - {expect: warn, base: mpi-v2, set: {spec.launcherCreationPolicy: WaitForWorkerReady}}
mpi-main-container:
  - {expect: deny, base: mpi-v1, set: {spec.mainContainer: launcher}}
  - {expect: quiet, base: mpi-v1, set: {spec.mainContainer: worker}}
role-unknown:
  - {expect: deny, base: jax, set: {Workers: {}}, says: did you mean "Worker"}
  - {expect: deny, base: mpi-v1, set: {worker: {}}}
  - {expect: deny, base: legacy, set: {1.tfReplicaType: Worker}, says: WORKER, fixed: {}, safe: true}
  - {expect: warn, base: mx, set: {Servers: {}}, says: did you mean "Server"}
  - {expect: quiet, base: pytorch, set: {Master: null, master: {}}}
  - expect: deny
    base: mpi-v2
    set: {Worker: null, worker: &ranks {replicas: 2, template: {spec: {containers: [{name: a, image: a}]}}}}
    fixed: {Worker: *ranks}
    safe: false
  - {expect: quiet, base: tf, set: {Data_Loader: {}}}
role-twice:
  - {expect: deny, base: paddle, set: {WORKER: {}}}
  - {expect: warn, base: legacy, set: {2.tfReplicaType: WORKER}}
  - {expect: quiet, base: tf, set: {Evaluator: {}}}
role-missing:
  - {expect: deny, base: xgboost, set: {Master: null}, says: Master}
  - {expect: deny, base: mpi-v2, set: {Launcher: null}, says: Launcher}
  - {expect: deny, base: mx, set: {Worker: null}}
  - {expect: deny, base: tf, set: {spec: null}, says: no roles}
  - {expect: deny, base: pytorch, set: {Worker: null, spec.elasticPolicy: {}}, says: crashes}
  - {expect: quiet, base: paddle, set: {Worker: null, spec.elasticPolicy: {minReplicas: 1}}}
  - {expect: quiet, base: mpi-v2, set: {Worker: null}}
  - {expect: deny, base: paddle, set: {Worker: null, spec.elasticPolicy: {}}, says: crashes}
  - {expect: deny, base: xgboost, old: {spec.xgbReplicaSpecs: {}}, set: {Master: null}}
  - {expect: quiet, base: xgboost, old: {Master: null}, set: {spec.xgbReplicaSpecs: {}}}
  - {expect: quiet, base: mpi-v2, old: {spec.mpiReplicaSpecs: {}}, set: {Launcher: null}}
  - {expect: quiet, base: xgboost, set: {Master: null, Masters: {}}}
  - {expect: deny, base: xgboost, set: {Master: null, Workers: {}}}
job-never-ends:
  - {expect: deny, base: tf, set: {Chief: null, Worker: null}}
  - {expect: deny, base: mx, set: {Scheduler: null}}
  - {expect: quiet, base: mx, set: {spec.mxReplicaSpecs: {Tuner: {}}}}
  - {expect: quiet, base: mx, set: {Scheduler: null, Server: null, Worker.replicas: 1}}
  - {expect: warn, base: tf, set: {Chief: null, Worker: null, spec.runPolicy.activeDeadlineSeconds: 60, spec.runPolicy.cleanPodPolicy: "None"}, says: pods run on}
  - {expect: quiet, base: pytorch, set: {Master: null, Worker: null, Workers: {}}}
two-chiefs:
  - {expect: deny, base: pytorch, set: {Master.replicas: 2}, says: one Master}
  - {expect: deny, base: mpi-v2, set: {Launcher.replicas: 2}}
  - {expect: deny, base: first-legacy, set: {0.replicas: 2}}
  - {expect: deny, base: tf, set: {master: {}}}
  - {expect: quiet, base: paddle, set: {Master.replicas: 2}}
  - {expect: quiet, base: xgboost, set: {Master.replicas: null}}
negative-replicas:
  - {expect: deny, base: mpi-v2, set: {Worker.replicas: -1}}
  - {expect: quiet, base: jax, set: {Worker.replicas: 2147483647}}
zero-replicas:
  - {expect: deny, base: legacy, set: {0.replicas: 0}, says: MASTER}
  - {expect: deny, base: mx, set: {Scheduler.replicas: 0}}
  - {expect: deny, base: mx, set: {Worker.replicas: 0}, says: nothing trains}
  - {expect: deny, base: jax, old: {}, set: {Worker.replicas: 0}, says: Succeeded}
  - {expect: deny, base: tf, set: {Chief.replicas: 0, metadata.labels: &prebuilt {kueue.x-k8s.io/prebuilt-workload-name: w}}}
  - {expect: deny, base: mx, set: {Scheduler: null, Server.replicas: 0, Worker.replicas: 1, metadata.labels: *prebuilt}}
  - {expect: warn, base: pytorch, old: {spec.elasticPolicy: {}}, set: {spec.elasticPolicy: {}, Worker.replicas: 0}}
  - {expect: quiet, base: mx, set: {Scheduler.replicas: 0, Server.replicas: 0, Worker.replicas: 1}}
  - {expect: quiet, base: pytorch, set: {Master.replicas: 0, Worker.replicas: 1}}
  - {expect: quiet, base: paddle, set: {Master.replicas: 0}}
  - {expect: quiet, base: pytorch, old: {Master: null}, set: {Master.replicas: 0}}
  - {expect: quiet, base: mpi-v2, old: {}, set: {Worker.replicas: 0}}
role-name-invalid:
  - {expect: deny, base: tf, set: {a/b~: {}}}
  - {expect: quiet, base: tf, set: {TensorBoard: {}}}
role-removed:
  - {expect: deny, base: pytorch, old: {}, set: {Worker: null}}
  - {expect: quiet, base: pytorch, old: {Worker.replicas: 0}, set: {Worker: null}}
  - {expect: quiet, base: pytorch, old: {spec.runPolicy.suspend: true}, set: {Worker: null}}
  - {expect: quiet, base: pytorch, old: {status.conditions: [{type: Failed, status: "True"}]}, set: {Worker: null}}
  - {expect: quiet, base: mpi-v2, old: {worker: {replicas: 1}}}
scale-static:
  - {expect: warn, base: pytorch, old: {}, set: {Worker.replicas: 3}, says: WORLD_SIZE}
  - {expect: warn, base: jax, old: {}, set: {Worker.replicas: 1}}
  - {expect: warn, base: tf, old: {spec.enableDynamicWorker: true}, set: {spec.enableDynamicWorker: true, PS.replicas: 2}}
  - {expect: quiet, base: pytorch, old: {spec.elasticPolicy: {}}, set: {spec.elasticPolicy: {}, Worker.replicas: 3}}
  - {expect: quiet, base: tf, old: {spec.runPolicy.suspend: true}, set: {Worker.replicas: 3}}
managed-by-changed:
  - {expect: deny, base: tf, old: {}, set: {spec.runPolicy.managedBy: kueue.x-k8s.io/multikueue}}
  - {expect: quiet, base: tf, old: {spec.runPolicy.managedBy: example.com/typo}}
termination-chief:
  - {expect: deny, base: legacy, set: {spec.terminationPolicy.chief: {replicaName: WORKER, replicaIndex: 2}}}
  - {expect: deny, base: first-legacy, set: {spec.terminationPolicy.chief: {replicaName: MASTER, replicaIndex: 1}}}
  - {expect: quiet, base: legacy, set: {spec.terminationPolicy.chief: {replicaName: WORKER, replicaIndex: 1}}}
clean-pod-policy-unknown:
  - {expect: deny, base: mpi-v1, set: {spec.cleanPodPolicy: running}, says: did you mean "Running", fixed: {spec.cleanPodPolicy: Running}, safe: false}
  - {expect: deny, base: jax, set: {spec.runPolicy.cleanPodPolicy: ""}}
  - {expect: quiet, base: jax, set: {spec.runPolicy.cleanPodPolicy: All}}
  - {expect: warn, base: jax, set: {spec.runPolicy.cleanPodPolicy: all}, fixed: {spec.runPolicy.cleanPodPolicy: All}, safe: true}
  - {expect: deny, base: mpi-v2, set: {spec.runPolicy.cleanPodPolicy: all}, fixed: {spec.runPolicy.cleanPodPolicy: All}, safe: true}
success-policy-unknown:
  - {expect: deny, base: tf, set: {spec.successPolicy: AllWorker}}
  - {expect: quiet, base: tf, set: {spec.successPolicy: ""}}
  - {expect: warn, base: tf, set: {spec.successPolicy: ChiefWorker}}
  - {expect: deny, base: tf, set: {spec.successPolicy: allworkers}, fixed: {spec.successPolicy: AllWorkers}, safe: false}
success-policy-ignored:
  - {expect: warn, base: tf, set: {spec.successPolicy: AllWorkers}}
  - {expect: quiet, base: tf, set: {spec.successPolicy: AllWorkers, Chief.replicas: 0}}
deadline-passed:
  - {expect: deny, base: mpi-v2, set: {spec.runPolicy.activeDeadlineSeconds: 0}}
  - {expect: quiet, base: tf, old: {}, set: {spec.runPolicy.activeDeadlineSeconds: 0}}
negative-limit:
  - {expect: deny, base: tf, set: {spec.runPolicy.backoffLimit: -1}}
  - {expect: deny, base: mpi-v2, set: {spec.runPolicy.ttlSecondsAfterFinished: -1}}
  - {expect: quiet, base: tf, set: {spec.runPolicy: {backoffLimit: 0, ttlSecondsAfterFinished: 0}}}
managed-by-unknown:
  - {expect: deny, base: mpi-v2, set: {spec.runPolicy.managedBy: kubeflow.org/training-operator}}
  - {expect: quiet, base: mpi-v2, set: {spec.runPolicy.managedBy: kubeflow.org/mpi-operator}}
restart-policy-unknown:
  - {expect: deny, base: mpi-v2, set: {Launcher.restartPolicy: ExitCode}}
  - {expect: deny, base: tf, set: {PS.restartPolicy: never}, says: did you mean "Never", fixed: {PS.restartPolicy: Never}}
  - {expect: quiet, base: mpi-v1, set: {Launcher.restartPolicy: ExitCode}}
restart-policy-always:
  - {expect: warn, base: jax, set: {Worker.restartPolicy: Always}}
  - {expect: quiet, base: tf, set: {PS.restartPolicy: Always}}
restart-policy-in-template:
  - {expect: warn, base: mpi-v2, set: {Launcher.pod.restartPolicy: Never}, fixed: {Launcher.restartPolicy: Never}, safe: false}
  - {expect: quiet, base: mpi-v2, set: {Worker.pod.restartPolicy: Never}}
  - {expect: quiet, base: mpi-v1, set: {Worker.pod.restartPolicy: OnFailure}}
  - {expect: warn, base: mpi-v1, set: {Launcher.pod.restartPolicy: OnFailure}, says: set backoffLimit}
  - {expect: warn, base: tf, set: {Worker.pod.restartPolicy: OnFailure, spec.runPolicy.backoffLimit: 3}, fixed: {Worker.restartPolicy: OnFailure, spec.runPolicy.backoffLimit: 3}}
  - {expect: warn, base: tf, set: {Chief.pod.restartPolicy: Always, spec.runPolicy.backoffLimit: 3}, says: "; remove it"}
  - {expect: warn, base: pytorch, set: {Master.pod.restartPolicy: Never, spec.runPolicy.backoffLimit: 3}, says: drop backoffLimit}
backoff-limit-ignored:
  - {expect: warn, base: tf, set: {spec.runPolicy.backoffLimit: 3}, says: no retries}
  - {expect: warn, base: pytorch, set: {spec.runPolicy.backoffLimit: 3, Worker.restartPolicy: ExitCode}, says: ExitCode}
  - {expect: quiet, base: tf, set: {spec.runPolicy.backoffLimit: 0}}
  - {expect: quiet, base: mpi-v2, set: {spec.runPolicy.backoffLimit: 3, Launcher.restartPolicy: Never}}
  - {expect: quiet, base: mpi-v1, set: {spec.runPolicy.backoffLimit: 3, Launcher.restartPolicy: ExitCode}}
retries-unbounded:
  - {expect: warn, base: pytorch}
  - {expect: quiet, base: pytorch, set: {spec.runPolicy.activeDeadlineSeconds: 60}}
mpi-gang-without-worker:
  - {expect: warn, base: mpi-v2, set: {Worker: null, spec.runPolicy.schedulingPolicy: {queue: a}}}
  - {expect: warn, base: mpi-v2, set: {Worker: null, Launcher.pod.schedulerName: volcano}}
  - {expect: quiet, base: mpi-v2, set: {Worker: null, spec.runPolicy.schedulingPolicy: {minResources: {cpu: 1}}}}
  - {expect: quiet, base: mpi-v2, set: {Worker: null, spec.runPolicy.schedulingPolicy: {minAvailable: 0}}}
  - {expect: quiet, base: mpi-v2, set: {Worker: null}}
clean-pod-policy-twice:
  - {expect: warn, base: mpi-v1, set: {spec.cleanPodPolicy: "None", spec.runPolicy.cleanPodPolicy: Running}}
  - {expect: warn, base: mpi-v1, old: {spec.runPolicy.cleanPodPolicy: Running}, set: {spec.cleanPodPolicy: "None", spec.runPolicy.cleanPodPolicy: Running}}
  - {expect: quiet, base: mpi-v1, set: {spec.cleanPodPolicy: All, spec.runPolicy.cleanPodPolicy: All}}
  - {expect: quiet, base: mpi-v1, set: {spec.runPolicy.cleanPodPolicy: All}}
removed-role-returned:
  - {expect: deny, base: tf, old: &stripped {PS: null, metadata.annotations: {trainguard/removed-roles: PS}}, set: {PS: {replicas: 2}}}
  - {expect: warn, base: tf, old: *stripped, set: {PS.replicas: 2}, says: in part}
  - {expect: quiet, base: tf, old: *stripped, set: {PS.replicas: 0}}
  - {expect: quiet, base: tf, old: {PS: null}, set: {PS.replicas: 2}}
  - {expect: quiet, base: tf, set: {metadata.annotations: {trainguard/removed-roles: PS}}}
scale-without-worker:
  - {expect: deny, base: pytorch, set: {Worker: null}, scale: [0, 2]}
  - {expect: deny, base: pytorch, set: {Worker: null, worker: *ranks}, scale: [0, 0]}
  - {expect: warn, base: pytorch, scale: [0, 2], runtime: unread}
  - {expect: quiet, base: pytorch, set: {Worker.replicas: null}, scale: [0, 2]}
  - {expect: quiet, base: pytorch, scale: [1, 2], runtime: unread}
scale-to-zero:
  - {expect: deny, base: jax, scale: [2, 0], corrected: {spec.runPolicy.suspend: true}}
  - {expect: warn, base: pytorch, scale: [2, 0]}
  - {expect: quiet, base: jax, scale: [2, 1]}
exit-code-not-retried:
  - {expect: warn, base: mpi-v1, set: {Launcher.restartPolicy: ExitCode}, corrected: {Launcher.restartPolicy: OnFailure, spec.runPolicy.backoffLimit: 3}}
  - {expect: quiet, base: tf, set: {Chief.restartPolicy: ExitCode}}
