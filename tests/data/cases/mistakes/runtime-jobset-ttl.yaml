# why: The JobSet is deleted after it ends, and Trainer makes it again, so the training reruns for ever. Trainer 2.1 does so after success, and 2.1 to 2.3.0 after failure.
# report: https://github.com/kubeflow/trainer/issues/3737
# limit: Only in a runtime. A warning, since later releases are mended.
# seen: read in trainjob_controller.go: the mend for success is in v2.2.0, and the one for failure in no tag up to v2.3.0.
# expect: warn
# mentions: ttlSecondsAfterFinished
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
                - command:
                  - torchrun
                  - train.py
                  image: registry.example/train:1
                  name: node
      ttlSecondsAfterFinished: 60
