# why: The template's value is overwritten, but these workers only run sshd, so nothing that the author cares about changes.
# limit: Still warn on a launcher, and on any role that trains.
# expect: allow
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: demo
spec:
  runPolicy:
    cleanPodPolicy: Running
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
          - name: mpi
            image: registry.example/train:1
    Worker:
      replicas: 2
      template:
        spec:
          restartPolicy: OnFailure
          containers:
          - name: mpi
            image: registry.example/train:1
