# expected: only the first flag's item is split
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
            - --nnodes 1        # the only fault
            - 'train.py'
            - --lr=3e-4         # tuned in run 41; do not raise
            # - --resume=/ckpt  # switch on after a crash
            - "--epochs"
            - '10'
