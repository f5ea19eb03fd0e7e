# With --standalone, the two pods would never meet.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: standalone
spec:
  runtimeRef: {name: torch-distributed}
  trainer:
    numNodes: 2
    command: [torchrun, --standalone, train.py]
    resourcesPerNode:
      limits: {nvidia.com/gpu: 8}
