tf:
  apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata: {name: demo}
  spec:
    runPolicy: {ttlSecondsAfterFinished: 600}
    tfReplicaSpecs:
      Chief: {replicas: 1, template: &tf {spec: {containers: [{name: tensorflow, image: "train:1"}]}}}
      Worker: {replicas: 2, template: *tf}
      PS: {replicas: 1, template: *tf}
pytorch:
  apiVersion: kubeflow.org/v1
  kind: PyTorchJob
  metadata: {name: demo}
  spec:
    pytorchReplicaSpecs:
      Master:
        replicas: 1
        template: &pytorch {spec: {containers: [{name: pytorch, image: "train:1", command: [torchrun, train.py]}]}}
      Worker: {replicas: 2, template: *pytorch}
xgboost:
  apiVersion: kubeflow.org/v1
  kind: XGBoostJob
  metadata: {name: demo}
  spec:
    xgbReplicaSpecs:
      Master: {replicas: 1, template: &xgboost {spec: {containers: [{name: xgboost, image: "train:1"}]}}}
      Worker: {replicas: 2, template: *xgboost}
paddle:
  apiVersion: kubeflow.org/v1
  kind: PaddleJob
  metadata: {name: demo}
  spec:
    paddleReplicaSpecs:
      Master: {replicas: 1, template: &paddle {spec: {containers: [{name: paddle, image: "train:1"}]}}}
      Worker: {replicas: 2, template: *paddle}
jax:
  apiVersion: kubeflow.org/v1
  kind: JAXJob
  metadata: {name: demo}
  spec:
    jaxReplicaSpecs:
      Worker: {replicas: 2, template: {spec: {containers: [{name: jax, image: "train:1"}]}}}
mx:
  apiVersion: kubeflow.org/v1
  kind: MXJob
  metadata: {name: demo}
  spec:
    jobMode: MXTrain
    mxReplicaSpecs:
      Scheduler: {replicas: 1, template: &mx {spec: {containers: [{name: mxnet, image: "train:1"}]}}}
      Server: {replicas: 1, template: *mx}
      Worker: {replicas: 2, template: *mx}
mpi-v1: &mpi
  apiVersion: kubeflow.org/v1
  kind: MPIJob
  metadata: {name: demo}
  spec:
    runPolicy: {ttlSecondsAfterFinished: 600}
    mpiReplicaSpecs:
      Launcher:
        replicas: 1
        template: {spec: {containers: [{name: launcher, image: "train:1", command: [mpirun, -np, "2", ./train]}]}}
      Worker: {replicas: 2, template: {spec: {containers: [{name: worker, image: "train:1"}]}}}
mpi-v2:
  <<: *mpi
  apiVersion: kubeflow.org/v2beta1
legacy: &legacy
  apiVersion: kubeflow.org/v1alpha1
  kind: TFJob
  metadata: {name: demo}
  spec:
    replicaSpecs:
      - {tfReplicaType: MASTER, replicas: 1, template: *tf}
      - {tfReplicaType: WORKER, replicas: 2, template: *tf}
      - {tfReplicaType: PS, replicas: 1, template: *tf}
first-legacy:
  <<: *legacy
  apiVersion: tensorflow.org/v1alpha1
  kind: TfJob
torch-runtime: &runtime
  apiVersion: trainer.kubeflow.org/v1alpha1
  kind: TrainingRuntime
  metadata: {name: demo}
  spec:
    mlPolicy: {numNodes: 2, torch: {}}
    template:
      spec:
        replicatedJobs:
          - name: dataset-initializer
            template:
              metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: dataset-initializer}}
              spec:
                template:
                  spec:
                    containers:
                      - {name: dataset-initializer, image: "fetch:1", volumeMounts: [{name: initializer, mountPath: /w}]}
                    volumes: [{name: initializer, persistentVolumeClaim: {claimName: work}}]
          - name: node
            template:
              metadata: &trainer {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
              spec: {template: {spec: {containers: [{name: node, image: "train:1", command: [torchrun, train.py]}]}}}
mpi-runtime:
  <<: *runtime
  spec:
    mlPolicy: {numNodes: 1, mpi: {numProcPerNode: 1, runLauncherAsNode: true}}
    template:
      spec:
        successPolicy: {operator: All, targetReplicatedJobs: [launcher]}
        replicatedJobs:
          - name: node
            template: {spec: {template: {spec: {containers: [{name: node, image: "train:1", command: [sshd]}]}}}}
          - name: launcher
            template:
              metadata: *trainer
              spec: {template: {spec: {containers: [{name: node, image: "train:1", command: [mpirun, ./train]}]}}}
trainjob:
  apiVersion: trainer.kubeflow.org/v1alpha1
  kind: TrainJob
  metadata: {name: demo}
  spec:
    runtimeRef: {kind: TrainingRuntime, name: demo}
    trainer: {numNodes: 2}

jobset:
  apiVersion: jobset.x-k8s.io/v1alpha2
  kind: JobSet
  metadata: {name: demo}
  spec:
    replicatedJobs:
      - name: workers
        template:
          spec:
            parallelism: 2
            completions: 2
            template: {spec: {containers: [{name: trainer, image: "train:1"}]}}
