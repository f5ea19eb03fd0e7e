# expected: the placeholder keeps its quotes, or the fix is left to the user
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
            - torchrun
            - --nnodes 1
            - train.py
            - --epochs
            - "${EPOCHS}"
