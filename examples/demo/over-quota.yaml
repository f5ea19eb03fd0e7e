# Each pod fits the demo's quota of 16 GPUs, but the three together never will.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: over-quota
spec:
  runtimeRef: {name: torch-distributed}
  trainer:
    numNodes: 3
    command: [torchrun, train.py]
    resourcesPerNode:
      limits: {nvidia.com/gpu: 8}
