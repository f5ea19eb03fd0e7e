# Pod Security forbids hostPath in the demo's namespace, so the operator could never create this pod.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: host-path
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          containers:
            - name: pytorch
              image: registry.example/torch:1
              volumeMounts: [{name: data, mountPath: /data}]
          volumes: [{name: data, hostPath: {path: /mnt/data}}]
