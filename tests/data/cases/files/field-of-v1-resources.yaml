# why: `resources` is the field's name in a container. Removing it would drop the GPU.
# expect: flag
# mentions: resourcesPerNode
# only: check
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: demo-runtime
spec:
  mlPolicy:
    numNodes: 1
    torch: {}
  template:
    spec:
      replicatedJobs:
      - name: node
        template:
          metadata:
            labels:
              trainer.kubeflow.org/trainjob-ancestor-step: trainer
          spec:
            template:
              spec:
                containers:
                - name: node
                  image: registry.example/train:1
                  command:
                  - torchrun
                  - train.py
                  resources:
                    limits:
                      nvidia.com/gpu: 1
                      memory: 32Gi
                  volumeMounts:
                  - name: shm
                    mountPath: /dev/shm
                volumes:
                - name: shm
                  emptyDir:
                    medium: Memory
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: demo
spec:
  runtimeRef:
    kind: TrainingRuntime
    name: demo-runtime
  trainer:
    numNodes: 2
    command:
    - torchrun
    - train.py
    resources:
      limits:
        nvidia.com/gpu: 1
