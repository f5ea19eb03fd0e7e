"""The variables that controllers append to a container, over all the pods of a set."""

from trainguard.resources.commands.torchrun import PREFIX
from trainguard.resources.commands.values import UNKNOWN
from trainguard.resources.jobset.jobsets import Step
from trainguard.resources.kube.environment import Environment
from trainguard.resources.kube.pod_spec import Container
from trainguard.resources.operator.environment import Pod
from trainguard.resources.operator.jobs import Job, Role
from trainguard.resources.trainer.environment import RESERVED_VARIABLES, step_environment
from trainguard.resources.trainer.resolved import ResolvedStep, ResolvedTrainJob
from trainguard.resources.workloads import PodSet, Workload

COMPLETION_INDEX = "JOB_COMPLETION_INDEX"
_RANK_VARIABLES = ("RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT", "NODE_RANK", "LOCAL_RANK", COMPLETION_INDEX)


def is_launch_variable(name: str) -> bool:
    """Whether controllers or launchers set this name, so that an image is unlikely to."""
    return name in _RANK_VARIABLES or name.startswith(PREFIX)


def appended_variables(workload: Workload, pods: PodSet, container: Container) -> dict[str, str]:
    """A value that differs between the pods is unknown."""
    last_number = max((pods.parallelism if isinstance(pods, Step) else pods.count) - 1, 0)
    first, last = (_environment(workload, pods, container, number) for number in (0, last_number))
    variables = {name: _shared(first.get(name), last.get(name)) for name in first | last}
    if isinstance(pods, Step) and pods.is_indexed and container.variable(COMPLETION_INDEX) is None:
        variables[COMPLETION_INDEX] = UNKNOWN if last_number or (pods.completions or 1) > 1 else "0"
    return variables


def _shared(first: object, last: object) -> str:
    return first if isinstance(first, str) and first == last else UNKNOWN


def _environment(workload: Workload, pods: PodSet, container: Container, number: int) -> Environment:
    if isinstance(workload, Job) and isinstance(pods, Role):
        is_sidecar = workload.kind.env_in_sidecars and any(container is other for other in pods.spec.containers)
        return Pod(workload, pods, number).environment() if container is pods.main or is_sidecar else {}
    if not (isinstance(workload, ResolvedTrainJob) and isinstance(pods, ResolvedStep)):
        return {}
    if (container is pods.main or workload.framework == "mpi") and (own := step_environment(workload, pods, number)):
        # Where Trainer admits a clash at all, the TrainJob's own value is written last.
        kept = {entry.name for entry in workload.trainer.env} if pods.takes_settings else set()
        return {name: value for name, value in own.items() if name not in kept}
    may_be_target = workload.framework_policy.env_injection.targets and container is not workload.trainer_container
    return dict.fromkeys(RESERVED_VARIABLES["torch"], UNKNOWN) if may_be_target else {}
