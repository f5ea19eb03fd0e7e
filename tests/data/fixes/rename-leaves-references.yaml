# expected: the two references are renamed too, or the fix is left to the user
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: demo
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        metadata:
          annotations:
            container.apparmor.security.beta.kubernetes.io/train: unconfined
        spec:
          containers:
          - name: train
            image: registry.example/train:1
            env:
            - name: CPUS
              valueFrom:
                resourceFieldRef: {containerName: train, resource: limits.cpu}
