"""What each known reason and log line means, and what to do about it. The first that matches wins.

Every pattern has an example in tests/data/signatures.yaml.
"""

from enum import IntEnum, auto
from typing import NamedTuple


class Tier(IntEnum):
    """Of two faults, that in the earlier tier is the root."""

    DISRUPTED = auto()
    BLOCKED = auto()
    ERROR = auto()
    # It ended badly, and nothing says why.
    EXITED = auto()
    REPLACED = auto()
    # It could not find or reach another pod. That is an echo if the other has a fault.
    UNREACHABLE = auto()
    STOPPED = auto()
    # The rest are always echoes: of a peer that went away, of one that stalled, and of one that never came.
    LOST = auto()
    STALLED = auto()
    UNMET = auto()


class Signature(NamedTuple):
    id: str
    tier: Tier
    # A group `peer` is the address of another pod. A group `at` is that of the pod in which the fault arose.
    pattern: str
    # What the pod did, to follow its name.
    what: str
    fix: str = ""
    # Rules that foresee it, beyond those with the symptom.
    rules: tuple[str, ...] = ()


_RESTART = "Save checkpoints, and let the job restart from the last one."
_MEMORY = "Raise the memory limit, or use less: fewer data loader workers, or a smaller batch."
_ADDRESS = ("master-address-unreachable", "pod-address-wrong", "host-network-dns", "mesh-sidecar")
_HOST = r"[\w.-]+"

# These match the start of "REASON: MESSAGE", of a pod's status, a condition or an Event.
DISRUPTIONS = (
    Signature(
        "storage-limit",
        Tier.DISRUPTED,
        r"(Evicted|TerminationByKubelet): (Pod ephemeral|Usage of EmptyDir|Container \S+ exceeded its local)",
        "was evicted for writing more than its ephemeral storage limit",
        "Write data and checkpoints to a volume, or raise the limit.",
    ),
    Signature(
        "node-shutdown",
        Tier.DISRUPTED,
        r"(NodeShutdown|Terminated)\b|TerminationByKubelet: .*node shutdown",
        "was stopped because its node shut down",
        f"Spot nodes do that at any time. {_RESTART}",
    ),
    Signature(
        "node-pressure",
        Tier.DISRUPTED,
        r"Evicted: (The node|Pod was rejected)|TerminationByKubelet",
        "was evicted because its node ran short",
        "Request as much of that resource as the pod uses, so that it gets a node with room.",
    ),
    Signature(
        "preempted",
        Tier.DISRUPTED,
        r"(Preempted|Preempting|PreemptionByScheduler)\b",
        "was preempted by a pod of higher priority",
        f"Use a higher priority class, if you may. {_RESTART}",
    ),
    Signature(
        "node-lost",
        Tier.DISRUPTED,
        r"(NodeNotReady|NodeLost|DeletionByPodGC)\b",
        "was on a node that was lost or is not ready",
        "Tell the cluster's administrator. A pod that stays Terminating there is not replaced until the node is back "
        "or deleted.",
    ),
    Signature(
        "node-tainted",
        Tier.DISRUPTED,
        r"DeletionByTaintManager|TaintManagerEviction: Marking",
        "was removed from a node that became unreachable, not ready or otherwise tainted",
        f"Ask the cluster's administrator about the node. {_RESTART}",
    ),
    Signature(
        "drained",
        Tier.DISRUPTED,
        r"(EvictionByEvictionAPI|Evicted|ScaleDown)\b",
        "was evicted, as when a node is drained or scaled down",
        f"A PodDisruptionBudget holds that off. {_RESTART}",
    ),
    Signature(
        "kubelet-refused",
        Tier.DISRUPTED,
        r"(UnexpectedAdmissionError|OutOf\S+|TopologyAffinityError|NodeAffinity)(:|$)",
        "was refused by its node's kubelet",
        "The fault is the node's, often an unhealthy GPU. Tell the cluster's administrator, and submit the job again.",
    ),
    Signature(
        "pod-deadline",
        Tier.DISRUPTED,
        r"DeadlineExceeded: Pod was active",
        "ran past its own activeDeadlineSeconds",
        "Raise or remove that in the pod's template.",
    ),
)
BLOCKS = (
    Signature(
        "claim-unbound",
        Tier.BLOCKED,
        r"(Unschedulable|FailedScheduling): .*(?i:persistentvolumeclaim)",
        "cannot be scheduled without a volume claim that is missing or unbound",
        "Create the claim, or see why it gets no volume with `kubectl describe pvc`.",
    ),
    Signature(
        "unschedulable",
        Tier.BLOCKED,
        r"(Unschedulable|FailedScheduling|SchedulerError)\b",
        "cannot be scheduled on any node",
        "Ask for less, correct the selectors and tolerations, or wait for nodes to be freed or added.",
    ),
    Signature(
        "image",
        Tier.BLOCKED,
        r"(ErrImagePull|ImagePullBackOff|InvalidImageName|ErrImageNeverPull|ImageInspectError)\b"
        r"|Failed: Failed to pull image|BackOff: Back-off pulling",
        "cannot pull an image",
        "As the registry's answer says, correct the name, add imagePullSecrets, or use a mirror.",
    ),
    Signature(
        "container-config",
        Tier.BLOCKED,
        r"(CreateContainerConfigError|CreateContainerError)\b|Failed: Error: (secret|configmap|couldn't find key)",
        "cannot have a container created",
        "Create the Secret, ConfigMap or key that is named, or correct the setting.",
    ),
    Signature(
        "volume",
        Tier.BLOCKED,
        r"(FailedMount|FailedAttachVolume|FailedMapVolume)\b",
        "cannot mount a volume",
        "Create what is missing. A volume that several nodes share must be ReadWriteMany.",
    ),
    Signature(
        "sandbox",
        Tier.BLOCKED,
        r"(FailedCreatePodSandBox|NetworkNotReady|FailedPrepareDynamicResources)\b",
        "cannot get a network, a runtime or devices from the node",
        "Tell the cluster's administrator.",
    ),
)
EXITS = (
    Signature("oom-killed", Tier.ERROR, r"OOMKilled", "ran out of memory and was OOMKilled", _MEMORY),
    Signature(
        "no-sshd",
        Tier.ERROR,
        r"(StartError|RunContainerError|ContainerCannotRun): .*sshd",
        "could not start sshd, through which mpirun reaches each worker",
        "Install openssh-server in the image.",
        ("mpi-worker-without-sshd",),
    ),
    Signature(
        "start-error",
        Tier.ERROR,
        r"StartError|RunContainerError|ContainerCannotRun|PostStartHookError",
        "could not execute the container's command",
        "Correct the command, or use an image that has it.",
        ("command-malformed", "launcher-arguments-joined"),
    ),
    Signature(
        "probe",
        Tier.ERROR,
        r"Killing: .*failed (liveness|startup) probe",
        "failed a probe, and the kubelet killed the container",
        "Give the probe more time, or remove it.",
    ),
)

# These are searched for in each line of a log.
LINES = (
    Signature(
        "gpu-memory",
        Tier.ERROR,
        r"(CUDA|HIP|XPU)( error:)? out of memory|Cuda failure.*out of memory|OOM when allocating tensor"
        r"|RESOURCE_EXHAUSTED: Out of memory|CUBLAS_STATUS_ALLOC_FAILED",
        "ran out of GPU memory",
        "Use a smaller batch, shorter sequences, gradient checkpointing or sharding.",
    ),
    Signature(
        "shared-memory",
        Tier.ERROR,
        r"insufficient shared memory|out of shared memory|unable to (write to|allocate shared.* for) file </torch_"
        r"|Error while creating shared memory segment|is killed by signal: Bus error",
        "ran out of shared memory in /dev/shm",
        "Mount an emptyDir with `medium: Memory` at /dev/shm, or raise its sizeLimit.",
        ("shm-missing",),
    ),
    Signature(
        "disk-full",
        Tier.ERROR,
        r"No space left on device|Disk quota exceeded|unexpected pos \d+ vs|PytorchStreamWriter failed writing",
        "could not write a file, as happens when its volume is full",
        "Free some space, keep fewer checkpoints, or use a larger volume.",
    ),
    Signature(
        "gpu-fault",
        Tier.ERROR,
        r"uncorrectable (ECC|NVLink) error|GPU has fallen off the bus|GPU is lost",
        "met a hardware fault in a GPU",
        "Tell the cluster's administrator, and submit the job again on other nodes.",
    ),
    Signature(
        "no-gpu",
        Tier.ERROR,
        r"Error: .*(no NVIDIA driver|No CUDA GPUs are available|NVIDIA driver on your system is too old"
        r"|CUDA driver version is insufficient|no kernel image is available|no GPUs found)",
        "found no GPU that the image can use",
        "Ask for a GPU in the limits, and use an image whose CUDA fits the node's driver and GPU.",
        ("resources-hide-gpus",),
    ),
    Signature(
        "gpu-shared",
        Tier.ERROR,
        r"Duplicate GPU detected|Multiple Ranks are using the same GPU|invalid device ordinal",
        "gave a process a GPU that is taken or does not exist",
        "Start one process for each GPU, and choose the device by LOCAL_RANK.",
        ("nproc-above-gpus",),
    ),
    Signature(
        "module-missing",
        Tier.ERROR,
        r"^ModuleNotFoundError: |python[\d.]*: No module named",
        "could not import a Python module",
        "Install it in the image. If the command installs it, see whether that failed earlier in the log.",
    ),
    Signature(
        "wrong-architecture",
        Tier.ERROR,
        r"(?i:exec format error)",
        "could not execute the program",
        "Use an image built for the node's CPU, and begin any script with a #! line.",
    ),
    Signature(
        "no-ssh",
        Tier.ERROR,
        r'MCA parameter "plm_(rsh|ssh)_agent" was set|ssh: (command )?not found|execvp error on file \S*ssh',
        "could not find the ssh client, through which mpirun reaches each worker",
        "Install openssh-client in the image.",
    ),
    Signature(
        "ssh-key-ignored",
        Tier.ERROR,
        r"Authentication refused: bad ownership or modes",
        "refused the launcher's ssh key, because others may write to the folder in which it is mounted",
        "Set `StrictModes no` in the image's sshd_config.",
    ),
    Signature(
        "ssh-refused",
        Tier.UNREACHABLE,
        r"Permission denied \(publickey|Permission denied, please try again|Host key verification failed"
        r"|UNPROTECTED PRIVATE KEY FILE",
        "could not log in to the workers with the job's ssh key",
        "Set sshAuthMountPath to the .ssh folder of the image's user. In the image, turn off StrictModes for sshd and "
        "StrictHostKeyChecking for ssh.",
        ("mpi-ssh-key-readable", "mpi-host-network-port"),
    ),
    Signature(
        "mpi-slots",
        Tier.ERROR,
        r"There are not enough slots available",
        "asked mpirun for more processes than there are slots",
        "Lower -np, or raise the number of workers or their slots.",
        ("mpi-np-above-slots",),
    ),
    Signature(
        "command-missing",
        Tier.ERROR,
        r": command not found$|sh: \d+: \S+: not found$|can't open file '|unable to (launch|find) the specified"
        r"|^exec \S+: no such file",
        "could not find a program or script",
        "Correct its path, or add it to the image.",
    ),
    Signature(
        "killed",
        Tier.ERROR,
        rf"failed \(exitcode: -9\)|on node (?P<at>{_HOST}) exited on signal 9|is killed by signal: Killed"
        r"|line \d+: +\d+ Killed|exits with return code = -9|died with <Signals.SIGKILL",
        "lost a process to SIGKILL, which most often comes from the kernel when memory runs out",
        _MEMORY,
    ),
    Signature(
        "peer-lost",
        Tier.LOST,
        r"(Connection closed by peer|Read error|Socket closed|writev) \[(?P<peer>[\w.:]+)\]",
        "lost the connection to another pod",
    ),
    Signature(
        "nccl-peer-lost",
        Tier.LOST,
        rf"(closed by remote peer|Got completion from peer|Call to (recv from|send to)) (?P<peer>{_HOST})",
        "lost the connection to another pod",
    ),
    Signature(
        "daemon-lost",
        Tier.LOST,
        rf"(Remote daemon: \S+ on node|Peer host:) +(?P<peer>{_HOST})",
        "lost the connection to another pod",
    ),
    Signature(
        "connection-lost",
        Tier.LOST,
        r"remote process exited or there was a network error|ncclRemoteError|Connection was likely closed"
        r"|(DistNetworkError|gloo/).*(Connection reset by peer|Broken pipe|Socket unexpectedly closed)"
        r"|Rendezvous(Closed|Connection)Error|errors_impl\.(Unavailable|Aborted)Error|error occurred in Socket closed"
        r"|JAX distributed service detected fatal errors|Horovod has been shut down|command terminated with exit code",
        "lost the connection to another pod",
    ),
    Signature(
        "collective-timeout",
        Tier.STALLED,
        r"Watchdog caught collective operation timeout|Timed out waiting \d+ms for (send|recv) operation"
        r"|failed to pass monitoredBarrier",
        "timed out in a collective operation",
    ),
    # The rank that hangs prints these too, and then runs on for minutes.
    Signature("watchdog-alerted", Tier.STALLED, r"watchdog got stuck for|dump signal", "stalled in NCCL"),
    Signature(
        "name-unresolved",
        Tier.UNREACHABLE,
        rf"(network addresses of \(|ssh: Could not resolve hostname |nslookup: can't resolve ')(?P<peer>{_HOST})",
        "could not resolve the DNS name of another pod",
        "Check that the name is right, that the job's Service exists, and that no NetworkPolicy blocks DNS.",
        _ADDRESS,
    ),
    Signature(
        "ssh-unanswered",
        Tier.UNREACHABLE,
        rf"ssh: connect to host (?P<peer>{_HOST}) port",
        "got no answer from a worker's sshd",
        "Check that the workers run sshd on that port, and that no NetworkPolicy blocks it.",
        ("mpi-worker-without-sshd", "mpi-host-network-port", "mesh-sidecar"),
    ),
    Signature(
        "network-unusable",
        Tier.UNREACHABLE,
        r"connectFullMesh failed|Unable to find address for|no socket interface found"
        rf"|[Cc]onnect to (?P<peer>{_HOST})<\d+> (failed|returned (?!.*retrying))",
        "could not open a connection to the other ranks",
        "Check NCCL_SOCKET_IFNAME or GLOO_SOCKET_IFNAME, and that no NetworkPolicy or mesh blocks the pods' ports.",
        _ADDRESS,
    ),
    Signature(
        "nccl-system-error",
        Tier.UNREACHABLE,
        r"NCCL error.*unhandled system error|^ncclSystemError",
        "met a system error in NCCL, which most often comes from the network",
        "Run it again with NCCL_DEBUG=INFO, which names the call that failed.",
        ("shm-missing",),
    ),
    Signature(
        "rendezvous-timeout",
        Tier.UNMET,
        r"waiting for clients\. \d+/\d+ clients joined|client socket has timed out|RendezvousTimeoutError"
        r"|wait timeout after \d+ms|Error: Socket Timeout|Timed out initializing process group",
        "timed out waiting for the other ranks to join",
        "Check that the number of nodes, the ranks and the master's address are right, and that no NetworkPolicy or "
        "mesh blocks its port.",
        (*_ADDRESS, "nnodes-mismatch", "workers-without-master", "elastic-too-few-pods"),
    ),
    Signature(
        "sigterm",
        Tier.STOPPED,
        r"SignalException: Process \d+ got signal|Received \S+ death signal",
        "was told to stop, and nothing records by whom",
        "The cluster's audit log shows who deleted a pod.",
    ),
    Signature(
        "native-crash",
        Tier.ERROR,
        rf"failed \(exitcode: -(4|7|8|11)\)|on node (?P<at>{_HOST}) exited on signal (4|7|8|11)\b"
        r"|Fatal Python error: |Segmentation fault +\(core dumped\)",
        "crashed in native code",
        "Set PYTHONFAULTHANDLER=1 to see where, and check that the image's libraries fit each other.",
    ),
    Signature(
        "exception",
        Tier.ERROR,
        r"^([\w.]*(Error|Exception)(: |$)|what\(\): |\S+: error: )",
        "raised an error",
        "Correct the program, its arguments or its data.",
    ),
)
