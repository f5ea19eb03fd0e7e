# why: If a fix wrote the whole list again, its comments would vanish, and "${RANKS}" would lose its quotes, so that envsubst yields a number, which the API server refuses.
# limit: after --fix, every line that was in `command` must still be there, unchanged.
# expect: admit
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: demo
spec:
  slotsPerWorker: 1
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
          - name: launcher
            image: registry.example/mpi:1
            env:
            - {name: NCCL_DEBUG, value: INFO}
            command:
            - mpirun
            - -np
            - "${RANKS}"  # filled in by envsubst
            # the benchmark itself
            - /opt/bench
            - "8G"
    Worker:
      replicas: 2
      template:
        spec:
          containers:
          - name: worker
            image: registry.example/mpi:1
