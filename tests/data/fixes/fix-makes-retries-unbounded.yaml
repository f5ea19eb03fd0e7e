# why: This job ends at the first failure. With OnFailure moved up and no backoffLimit it would retry without end. Deleting the line is an equally right answer.
# limit: warn, but leave the fix to the user where it would make retries unbounded.
# expect: admit
apiVersion: kubeflow.org/v1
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
          restartPolicy: OnFailure
          containers:
          - name: launcher
            image: registry.example/mpi:1
            command: [mpirun, -np, "2", /opt/bench]
    Worker:
      replicas: 2
      template:
        spec:
          containers:
          - name: worker
            image: registry.example/mpi:1
