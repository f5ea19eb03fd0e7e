# A parameter server never exits, so it would keep its resources after every Worker has finished.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: mnist
spec:
  successPolicy: AllWorkers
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
