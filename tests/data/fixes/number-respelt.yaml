# expected: each number is put in quotes as it is written
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: demo
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          containers:
          - name: pytorch
            image: registry.example/train:1
            args:
            - --lr
            - 2e-5
            - --eps
            - 1.0e-08
            env:
            - name: GIT_SHA
              value: 1234567e89
            - name: RUN_ID
              value: 12345678901234567890123
