# All three pods exit with 1, and the job's status blames the Master. The fault began in another.
# Model-written, in the form that `trainguard why --save` writes.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: bert, uid: job, creationTimestamp: "2026-03-10T11:40:00Z"}
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template: &template
        spec: {containers: [{name: pytorch, image: "registry.example/train:1", command: [torchrun, train.py]}]}
    Worker: {replicas: 2, restartPolicy: Never, template: *template}
status:
  conditions:
    - type: Failed
      status: "True"
      message: PyTorchJob bert is failed because 1 Master replica(s) failed.
      lastTransitionTime: "2026-03-10T11:54:30Z"
---
apiVersion: v1
kind: Pod
metadata:
  name: bert-master-0
  uid: master-0
  labels: {training.kubeflow.org/job-name: bert}
  ownerReferences: [{apiVersion: kubeflow.org/v1, kind: PyTorchJob, name: bert, uid: job}]
spec: {nodeName: gpu-0, containers: [{name: pytorch, image: "registry.example/train:1"}]}
status:
  phase: Failed
  podIP: 10.0.0.10
  containerStatuses:
    - {name: pytorch, state: {terminated: {exitCode: 1, reason: Error, finishedAt: "2026-03-10T11:54:28Z"}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: bert-worker-0
  uid: worker-0
  labels: {training.kubeflow.org/job-name: bert}
  ownerReferences: [{apiVersion: kubeflow.org/v1, kind: PyTorchJob, name: bert, uid: job}]
spec: {nodeName: gpu-1, containers: [{name: pytorch, image: "registry.example/train:1"}]}
status:
  phase: Failed
  podIP: 10.0.0.11
  containerStatuses:
    - {name: pytorch, state: {terminated: {exitCode: 1, reason: Error, finishedAt: "2026-03-10T11:54:28Z"}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: bert-worker-1
  uid: worker-1
  labels: {training.kubeflow.org/job-name: bert}
  ownerReferences: [{apiVersion: kubeflow.org/v1, kind: PyTorchJob, name: bert, uid: job}]
spec: {nodeName: gpu-2, containers: [{name: pytorch, image: "registry.example/train:1"}]}
status:
  phase: Failed
  podIP: 10.0.0.12
  containerStatuses:
    - {name: pytorch, state: {terminated: {exitCode: 1, reason: Error, finishedAt: "2026-03-10T11:54:29Z"}}}
---
apiVersion: trainguard/v1
kind: Evidence
logs:
  bert-master-0/pytorch:
    current: |
      rank 0 step 412 loss 1.8114
      [rank0]: Traceback (most recent call last):
      [rank0]:   File "/workspace/train.py", line 88, in train
      [rank0]: RuntimeError: Connection closed by peer [10.0.0.12]:54170
      torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
  bert-worker-0/pytorch:
    current: |
      rank 1 step 412 loss 1.8114
      [rank1]: Traceback (most recent call last):
      [rank1]:   File "/workspace/train.py", line 88, in train
      [rank1]: RuntimeError: Connection closed by peer [10.0.0.12]:54170
      torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
  bert-worker-1/pytorch:
    current: |
      rank 2 step 412 loss 1.8114
      [rank2]: Traceback (most recent call last):
      [rank2]:   File "/workspace/train.py", line 81, in train
      [rank2]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.06 GiB.
      torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
time: "2026-03-10T12:00:00Z"
