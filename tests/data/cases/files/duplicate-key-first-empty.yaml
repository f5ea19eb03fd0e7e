# why: kubectl takes the last of two equal keys, and the job runs.
# limit: a warning is right, and an error is fair where the two values are both set and differ.
# seen: kubectl 1.34 apply and create accepted such files in a server dry run.
# expect: admit
# only: check
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: demo
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
          - name: pytorch
            image: registry.example/train:1
            command:
            command: [python, train.py]
