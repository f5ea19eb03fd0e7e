# why: With hostNetwork, port 22 is the node's, where its own sshd usually listens. The worker's sshd cannot bind, and the launcher knocks at the node's.
# report: https://github.com/kubeflow/mpi-operator/issues/443
# limit: Only where the manifest shows port 22. With no port shown the image decides, and upstream's images use 2222.
# seen: [R] mpi-operator v0.8.0 build/base/Dockerfile.
# expect: warn
# mentions: \b22\b
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: demo
spec:
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      restartPolicy: Never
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
          - command:
            - /usr/sbin/sshd
            - -De
            - -p
            - '22'
            image: registry.example/train:1
            name: worker
            ports:
            - containerPort: 22
          dnsPolicy: ClusterFirstWithHostNet
          hostNetwork: true
  runPolicy:
    cleanPodPolicy: Running
  slotsPerWorker: 1
