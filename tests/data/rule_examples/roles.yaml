wrong-type:
  - {expect: deny, base: tf, set: {Worker.replicas: "2"}, says: "Worker.replicas: must be an integer"}
  - {expect: deny, base: tf, set: {PS.replicas: false}, says: not false}
  - {expect: deny, base: tf, set: {Worker.replicas: 1099511627776}, says: out of range}
  - {expect: deny, base: tf, set: {Worker.replicas: "${N}"}, says: placeholder}
  - {expect: deny, base: jax, set: {Worker.pod.containers: [null]}, says: "containers[0]: must be an object"}
  - {expect: deny, base: jax, set: {Worker.main.env: [{name: EPOCHS, value: 3}]}, says: put it in quotes}
  - {expect: deny, base: torch-runtime, set: {spec: x}}
  - {expect: quiet, base: jax, set: {Worker.main: {name: jax, image: a, env: null, resources: {limits: {cpu: 0.5}}}}}
  - {expect: quiet, base: tf, old: {PS.replicas: 1099511627776}, set: {PS.replicas: 1099511627776, Worker.replicas: 3}}
misplaced-field:
  - {expect: warn, base: tf, set: {spec.backoffLimit: 0}, says: runPolicy}
  - {expect: warn, base: pytorch, set: {spec.terminationPolicy: {chief: {replicaName: Master}}}}
  - {expect: warn, base: mpi-v2, set: {spec.cleanPodPolicy: All}}
  - {expect: quiet, base: mpi-v1, set: {spec.cleanPodPolicy: All}}
role-unknown:
  - {expect: deny, base: jax, set: {Workers: {}}, says: did you mean "Worker"}
  - {expect: deny, base: mpi-v1, set: {worker: {}}}
  - {expect: deny, base: legacy, set: {1.tfReplicaType: Worker}, says: WORKER}
  - {expect: warn, base: mx, set: {Servers: {}}, says: did you mean "Server"}
  - {expect: quiet, base: pytorch, set: {Master: null, master: {}}}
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
  - {expect: quiet, base: paddle, set: {Worker: null, spec.elasticPolicy: {}}}
  - {expect: quiet, base: mpi-v2, set: {Worker: null}}
job-never-ends:
  - {expect: deny, base: tf, set: {Chief: null, Worker: null}}
  - {expect: deny, base: mx, set: {Scheduler: null}}
  - {expect: warn, base: mx, set: {spec.mxReplicaSpecs: {Tuner: {}}}}
  - {expect: quiet, base: mx, set: {Scheduler: null, Server: null, Worker.replicas: 1}}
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
name-invalid:
  - {expect: deny, base: pytorch, set: {metadata.name: llama3.2}}
  - {expect: deny, base: trainjob, set: {metadata.name: 7b}}
  - {expect: deny, base: mpi-v2, set: {metadata: {generateName: 7b-}}}
  - {expect: quiet, base: mpi-v1, set: {metadata.name: 7b.1}}
  - {expect: quiet, base: jax, set: {metadata: {generateName: sweep-}}}
name-too-long:
  - {expect: deny, base: jax, set: {metadata.name: &54 a23456789-123456789-123456789-123456789-123456789-1234, Worker.replicas: 11}}
  - {expect: deny, base: jax, set: {metadata: {generateName: a23456789-123456789-123456789-123456789-123456789-}}}
  - {expect: deny, base: mpi-v2, set: {metadata.name: *54, Worker.replicas: 11}, says: by 1 character}
  - {expect: deny, base: trainjob, set: {metadata.name: a23456789-123456789-123456789-1234}, says: dataset-initializer}
  - {expect: quiet, base: jax, set: {metadata.name: *54, Worker.replicas: 10}}
  - {expect: quiet, base: mpi-v1, set: {metadata.name: *54, Worker.replicas: 1000}}
  - {expect: quiet, base: trainjob, set: {metadata.name: a23456789-123456789-123456789-123}}
  - expect: quiet
    base: trainjob
    set: {metadata.name: a23456789-123456789-123456789-1234}
    runtimeSet: {dataset-initializer.template.spec.completionMode: NonIndexed}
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
