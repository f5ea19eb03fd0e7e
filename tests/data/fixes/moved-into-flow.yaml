# expected: the block keeps its comments and quotes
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
            resources: {}
            limits:
              # 80 GB cards only
              nvidia.com/gpu: 1  # one each
              memory: "${MEMORY}"
