# No Node of the demo has 16 GPUs, so this pod would stay Pending.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: too-large
spec:
  runtimeRef: {name: torch-distributed}
  trainer:
    numNodes: 1
    command: [torchrun, train.py]
    resourcesPerNode:
      limits: {nvidia.com/gpu: 16}
