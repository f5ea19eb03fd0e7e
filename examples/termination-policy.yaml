# A parameter server never exits, so it would keep its resources after Worker 0 has ended the job.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: mnist
spec:
  tfReplicaSpecs:
    PS:
      replicas: 1
      template: &template
        spec:
          containers:
            - name: tensorflow
              image: registry.example/mnist:1
    Worker:
      replicas: 2
      template: *template
