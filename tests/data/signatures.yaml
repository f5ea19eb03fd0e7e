# For each signature in diagnosis/signatures.py, texts that must match it. Their wording follows the programs'
# source, and the values in them are model-written. An address is always that of demo-worker-1.

# "REASON: MESSAGE", of a pod's status, a condition or an Event.
storage-limit:
  - "Evicted: Pod ephemeral local storage usage exceeds the total limit of containers 20Gi."
  - 'Evicted: Usage of EmptyDir volume "cache" exceeds the limit "1Gi".'
  - 'TerminationByKubelet: Container pytorch exceeded its local ephemeral storage limit "1Gi".'
node-shutdown:
  - "Terminated: Pod was terminated in response to imminent node shutdown."
  - "NodeShutdown: Pod was rejected: Pod was rejected as the node is shutting down."
  - "TerminationByKubelet: Pod was terminated in response to imminent node shutdown."
node-pressure:
  - "Evicted: The node was low on resource: memory. Threshold quantity: 100Mi, available: 12Mi."
  - "Evicted: Pod was rejected: The node had condition: [DiskPressure]."
preempted:
  - "Preempted: Preempted by pod 8ff271ce on node gpu-0"
  - "PreemptionByScheduler: default-scheduler: preempting to accommodate a higher priority pod"
node-lost:
  - "NodeNotReady: Node is not ready"
  - "DeletionByPodGC: PodGC: node no longer exists"
node-tainted:
  - "DeletionByTaintManager: Taint manager: deleting due to NoExecute taint"
  - "TaintManagerEviction: Marking for deletion Pod team/demo-worker-0"
drained:
  - "EvictionByEvictionAPI: Eviction API: evicting"
kubelet-refused:
  - "UnexpectedAdmissionError: Pod was rejected: Allocate failed due to no healthy devices present"
  - "OutOfnvidia.com/gpu: Pod was rejected: Node didn't have enough resource: nvidia.com/gpu"
pod-deadline:
  - "DeadlineExceeded: Pod was active on the node longer than the specified deadline"
claim-unbound:
  - 'Unschedulable: 0/3 nodes are available: persistentvolumeclaim "data" not found.'
  - "FailedScheduling: 0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims."
unschedulable:
  - "Unschedulable: 0/3 nodes are available: 3 Insufficient nvidia.com/gpu."
image:
  - 'ImagePullBackOff: Back-off pulling image "train:1"'
  - 'InvalidImageName: Failed to apply default image tag "Train"'
  - 'Failed: Failed to pull image "train:1": not found'
container-config:
  - 'CreateContainerConfigError: secret "hub" not found'
  - "Failed: Error: couldn't find key user in ConfigMap team/settings"
volume:
  - 'FailedMount: MountVolume.SetUp failed for volume "code" : configmap "code" not found'
  - 'FailedAttachVolume: Multi-Attach error for volume "pvc-1"'
sandbox:
  - "FailedCreatePodSandBox: Failed to create pod sandbox: no IP addresses available in range set"
oom-killed:
  - OOMKilled
no-sshd:
  - 'StartError: exec: "/usr/sbin/sshd": stat /usr/sbin/sshd: no such file or directory'
start-error:
  - 'StartError: exec: "torchrun": executable file not found in $PATH'
probe:
  - "Killing: Container pytorch failed liveness probe, will be restarted"
  - "Killing: Container pytorch failed startup probe, will be restarted"

# The last lines of a log.
gpu-memory:
  - "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.06 GiB."
  - "demo-worker-0:7:7 [0] include/alloc.h:229 NCCL WARN Cuda failure 2 'out of memory'"
  - "jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 9 bytes."
shared-memory:
  - "RuntimeError: unable to write to file </torch_18_3774262181_0>: No space left on device (28)"
  - "ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient shared memory (shm)."
  - |
    torch.distributed.DistBackendError: NCCL error in: NCCLUtils.cpp:77, unhandled system error, NCCL version 2.27.5
    ncclSystemError: System call (e.g. socket, malloc) or external library call failed or device error.
    Last error:
    Error while creating shared memory segment /dev/shm/nccl-Qm3Jx1 (size 9637888), error: No space left on device (28)
disk-full:
  - "OSError: [Errno 28] No space left on device"
  - "RuntimeError: [enforce fail at inline_container.cc:672] . unexpected pos 704 vs 598"
gpu-fault:
  - "RuntimeError: CUDA error: uncorrectable ECC error encountered"
no-gpu:
  - "RuntimeError: Found no NVIDIA driver on your system."
  - "ValueError: ProcessGroupNCCL is only supported with GPUs, no GPUs found!"
gpu-shared:
  - "Duplicate GPU detected : rank 0 and rank 1 both on CUDA device 1000"
  - "demo-worker-0:7:7 [0] init.cc:1 NCCL WARN Multiple Ranks are using the same GPU/Partition."
  - "RuntimeError: CUDA error: invalid device ordinal"
module-missing:
  - "ModuleNotFoundError: No module named 'sentencepiece'"
  - "/usr/bin/python3: No module named train"
wrong-architecture:
  - "exec /usr/bin/python3: exec format error"
no-ssh:
  - 'The value of the MCA parameter "plm_rsh_agent" was set to a path'
ssh-key-ignored:
  - "Authentication refused: bad ownership or modes for directory /root/.ssh"
ssh-refused:
  - "root@demo-worker-1: Permission denied (publickey,password)."
  - "Host key verification failed."
mpi-slots:
  - "There are not enough slots available in the system to satisfy the 4"
command-missing:
  - "bash: line 1: torchrun: command not found"
  - "sh: 1: torchrun: not found"
  - "python: can't open file '/workspace/train.py': [Errno 2] No such file or directory"
killed:
  - "E0310 11:51:36.293000 7 api.py:1002] failed (exitcode: -9) local_rank: 0 (pid: 9) of binary: python"
  - "RuntimeError: DataLoader worker (pid 9) is killed by signal: Killed."
  - "run.sh: line 3:     9 Killed                  python train.py"
  - "[2026-03-10 11:51:36,293] [ERROR] [launch.py:325:sigkill_handler] ['python'] exits with return code = -9"
peer-lost:
  - "RuntimeError: [gloo/transport/tcp/pair.cc:553] Connection closed by peer [127.0.1.12]:54170."
  - "RuntimeError: [gloo/transport/tcp/pair.cc:538] Read error [127.0.1.12]:54170: Connection reset by peer"
  - "RuntimeError: [gloo/transport/tcp/pair.cc:370] writev [127.0.1.12]:54170: Broken pipe"
nccl-peer-lost:
  - "socketProgress: Connection closed by remote peer demo-worker-1.team.svc.cluster.local<41234>"
  - "socketProgress: Connection closed by remote peer 127-0-1-12.demo.team.svc.cluster.local<41234>"
  - "NET/IB: Got completion from peer 127.0.1.12<41234> with status=IBV_WC_RETRY_EXC_ERR(12)"
  - "ncclOsSocketProgressOpt: Call to recv from 127.0.1.12<41234> failed : Connection reset by peer"
daemon-lost:
  - "  Remote daemon: [[4640,0],2] on node demo-worker-1"
connection-lost:
  - "torch.distributed.DistBackendError: NCCL error: remote process exited or there was a network error"
  - "torch.distributed.DistNetworkError: Failed to recv, got 0 bytes. Connection was likely closed."
  - "RuntimeError: [gloo/transport/tcp/pair.cc:598] Socket unexpectedly closed"
collective-timeout:
  - "[rank1]:[E310 11:58:14.28 ProcessGroupNCCL.cpp:688] [Rank 1] Watchdog caught collective operation timeout: WorkNCCL"
  - "RuntimeError: [gloo/transport/tcp/unbound_buffer.cc:78] Timed out waiting 25000ms for recv operation to complete"
watchdog-alerted:
  - "[rank1]:[E310 11:58:14.28 ProcessGroupNCCL.cpp:1922] Observed flight recorder dump signal from another rank"
name-unresolved:
  - "[c10d] The IPv6 network addresses of (demo-worker-1, 23456) cannot be retrieved (gai error: -2)."
  - "ssh: Could not resolve hostname demo-worker-1.demo.team.svc: Name or service not known"
ssh-unanswered:
  - "ssh: connect to host demo-worker-1 port 22: Connection refused"
network-unusable:
  - "RuntimeError: Gloo connectFullMesh failed with timed out connecting"
  - "RuntimeError: [enforce fail at device.cc:84] ifa != nullptr. Unable to find address for: ib0"
  - |
    torch.distributed.DistBackendError: NCCL error in: NCCLUtils.cpp:77, unhandled system error, NCCL version 2.27.5
    Last error:
    socketPollConnect: connect to 127.0.1.12<41234> returned Connection refused, exceeded error retry count
nccl-system-error:
  - "torch.distributed.DistBackendError: NCCL error in: NCCLUtils.cpp:77, unhandled system error, NCCL version 2.27.5"
rendezvous-timeout:
  - "torch.distributed.DistStoreError: Timed out after 901 seconds waiting for clients. 2/3 clients joined."
  - "torch.distributed.elastic.rendezvous.api.RendezvousTimeoutError"
sigterm:
  - "torch.distributed.elastic.multiprocessing.api.SignalException: Process 7 got signal: 15"
native-crash:
  - "E0310 11:51:36.293000 7 api.py:1002] failed (exitcode: -11) local_rank: 0 (pid: 9) of binary: python"
  - "Fatal Python error: Segmentation fault"
exception:
  - "ZeroDivisionError: division by zero"
  - "train.py: error: unrecognized arguments: --epoch 3"
  - "  what():  CUDA error: an illegal memory access was encountered"
