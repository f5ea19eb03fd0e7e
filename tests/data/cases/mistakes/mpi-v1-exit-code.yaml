# why: The MPIJob v1 controller turns ExitCode into Never and never deletes the failed launcher, so a retryable exit code is not retried.
# report: https://github.com/kubeflow/trainer/issues/1768
# limit: MPIJob v1 only: the other v1 kinds honour ExitCode, and v2beta1 refuses it.
# seen: read in training-operator 1.9 mpijob_controller.go: setRestartPolicy, and its own ReconcilePods, which has no restart.
# expect: warn
# mentions: ExitCode
apiVersion: kubeflow.org/v1
kind: MPIJob
metadata:
  name: demo
spec:
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      restartPolicy: ExitCode
      template:
        spec:
          containers:
          - command:
            - mpirun
            - -np
            - '2'
            - python
            - train.py
            image: registry.example/train:1
            name: launcher
    Worker:
      replicas: 2
      restartPolicy: Never
      template:
        spec:
          containers:
          - image: registry.example/train:1
            name: worker
  runPolicy:
    cleanPodPolicy: Running
  slotsPerWorker: 1
