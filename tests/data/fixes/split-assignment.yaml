# expected: no fix, or the assignment moves to env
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
            command:
            - NCCL_DEBUG=INFO python train.py --lr=1
