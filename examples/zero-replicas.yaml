# With a Chief of 0 replicas, the controller would mark this job Succeeded before any pod ran.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: mnist
spec:
  tfReplicaSpecs:
    Chief:
      replicas: 0
      template: &template
        spec:
          containers:
            - name: tensorflow
              image: registry.example/mnist:1
    Worker:
      replicas: 2
      template: *template
