termination-chief:
  - {expect: deny, base: legacy, set: {spec.terminationPolicy.chief: {replicaName: WORKER, replicaIndex: 2}}}
  - {expect: deny, base: first-legacy, set: {spec.terminationPolicy.chief: {replicaName: MASTER, replicaIndex: 1}}}
  - {expect: quiet, base: legacy, set: {spec.terminationPolicy.chief: {replicaName: WORKER, replicaIndex: 1}}}
clean-pod-policy-unknown:
  - {expect: deny, base: mpi-v1, set: {spec.cleanPodPolicy: running}, says: did you mean "Running"}
  - {expect: deny, base: jax, set: {spec.runPolicy.cleanPodPolicy: ""}}
  - {expect: quiet, base: jax, set: {spec.runPolicy.cleanPodPolicy: All}}
success-policy-unknown:
  - {expect: deny, base: tf, set: {spec.successPolicy: AllWorker}}
  - {expect: quiet, base: tf, set: {spec.successPolicy: ""}}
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
  - {expect: deny, base: tf, set: {PS.restartPolicy: never}, says: did you mean "Never"}
  - {expect: quiet, base: mpi-v1, set: {Launcher.restartPolicy: ExitCode}}
step-restart-policy:
  - {expect: deny, base: torch-runtime, set: {node.pod.restartPolicy: Always}}
  - {expect: quiet, base: torch-runtime, set: {node.pod.restartPolicy: Never}}
restart-policy-always:
  - {expect: warn, base: jax, set: {Worker.restartPolicy: Always}}
  - {expect: quiet, base: tf, set: {PS.restartPolicy: Always}}
restart-policy-in-template:
  - {expect: warn, base: mpi-v2, set: {Launcher.pod.restartPolicy: Never}}
  - {expect: quiet, base: mpi-v2, set: {Worker.pod.restartPolicy: Never}}
backoff-limit-ignored:
  - {expect: warn, base: tf, set: {spec.runPolicy.backoffLimit: 3}, says: no retries}
  - {expect: warn, base: pytorch, set: {spec.runPolicy.backoffLimit: 3, Worker.restartPolicy: ExitCode}, says: ExitCode}
  - {expect: quiet, base: tf, set: {spec.runPolicy.backoffLimit: 0}}
  - {expect: quiet, base: mpi-v2, set: {spec.runPolicy.backoffLimit: 3, Launcher.restartPolicy: Never}}
retries-unbounded:
  - {expect: warn, base: pytorch}
  - {expect: quiet, base: pytorch, set: {spec.runPolicy.activeDeadlineSeconds: 60}}
