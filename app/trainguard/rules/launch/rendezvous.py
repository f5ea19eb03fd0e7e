"""The variables and addresses through which a job's pods find each other."""

from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.findings import Problem, at
from trainguard.launchers.base import Setting
from trainguard.launchers.processes import Process
from trainguard.launchers.pytorch import Torchrun
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import PYTORCH_JOB, TF_JOB, WORKER
from trainguard.rules.registry import DENY, WARN, rule
from trainguard.text import counted
from trainguard.workloads.trainjobs import ResolvedTrainJob

_OWN_RENDEZVOUS = ("rdzv", "--master-addr", "master-addr=", "standalone", "main-process-ip", "tcp://", "file://")


def has_own_rendezvous(process: Process, *variables: str) -> bool:
    """Whether the command or one of these variables may say where to meet."""
    if any(process.container.variable(name) is not None for name in ("PET_RDZV_ENDPOINT", *variables)):
        return True
    return process.command.mentions(*_OWN_RENDEZVOUS)


def read_by_torchrun(process: Process, flag: str, variable: str) -> Setting | None:
    """The setting, if torchrun visibly takes it from the controller in any of its releases."""
    launcher = process.command.launcher
    if not isinstance(launcher, Torchrun) or not launcher.reads_variables:
        return None
    setting = launcher.setting(flag)
    return setting if (setting.source, setting.value) == (variable, process.appended.get(variable)) else None


@rule("workers-without-master", WARN, PYTORCH_JOB)
def workers_without_master(job: Job, context: Context[Any]) -> Iterator[Problem]:
    """A PyTorchJob has several Workers, no Master and no `elasticPolicy`.

    The pods get no rank or master address, so they never form a group, unless the command arranges its own.

    Fix: Add a Master, or an `elasticPolicy`.
    """
    if job.lacks_torch_master:
        workers = job.known_roles[WORKER]
        if not has_own_rendezvous(context.processes.main(workers), "MASTER_ADDR", "PET_MASTER_ADDR"):
            message = f"with no Master, the {workers.count} workers get no MASTER_ADDR or RANK and never meet"
            yield Problem(workers.at(), f"{message}; add a Master or elasticPolicy")


@rule("elastic-range", DENY, PYTORCH_JOB)
def elastic_range_invalid(job: Job, context: Context[Any]) -> Iterator[Problem]:
    """`elasticPolicy.minReplicas` is below 1 or above `maxReplicas`.

    torchrun refuses the range at start-up. Unless the command is visibly torchrun with no `--nnodes` of its
    own, the value may go unread, so this only warns.

    Fix: Keep 1 <= minReplicas <= maxReplicas.
    """
    if job.torch_elastic and job.count(WORKER):
        least, most = job.elastic_range
        if not 0 < least <= most:
            workers = context.processes.main(job.known_roles[WORKER])
            setting = read_by_torchrun(workers, "nnodes", "PET_NNODES")
            message = f"torchrun refuses the range {least}:{most}; keep 1 <= minReplicas <= maxReplicas"
            place = at("spec", "elasticPolicy", "minReplicas")
            yield Problem(place, message, setting is None, rests_on=(setting,) if setting else ())


@rule("elastic-too-few-pods", WARN, PYTORCH_JOB)
def elastic_too_few_pods(job: Job, context: Context[Any]) -> Iterator[Problem]:
    """An elastic job has fewer pods than `minReplicas`, and no `metrics` by which to add more.

    torchrun waits for the missing nodes until it times out.

    Fix: Add Workers, or lower `minReplicas`.
    """
    if job.torch_elastic and job.count(WORKER) and not job.torch_elastic.metrics:
        least, most = job.elastic_range
        workers = job.known_roles[WORKER]
        if job.pod_count < least <= most and not _may_set_own_nodes(context.processes.main(workers)):
            message = f"torchrun waits for {least} nodes but the job has {counted(job.pod_count, 'pod')}"
            yield Problem(workers.at("replicas"), f"{message}; add workers, or lower minReplicas")


def _may_set_own_nodes(process: Process) -> bool:
    launcher = process.command.launcher
    if launcher and launcher.rendezvous:
        nnodes = launcher.rendezvous.nnodes
        return (nnodes.source, nnodes.value) != ("PET_NNODES", process.appended.get("PET_NNODES"))
    return process.command.mentions("--nnodes", "pet-nnodes=", "num-machines")


@rule("elastic-standalone", DENY, PYTORCH_JOB)
def elastic_standalone(job: Job, context: Context[Any]) -> Iterator[Problem]:
    """`elasticPolicy.standalone` is true.

    The controller sets `PET_STANDALONE` to an empty string, on which torchrun crashes before it reads any flag,
    even in one pod. Unless the command is visibly torchrun, this only warns.

    Fix: Remove the field. One pod needs no such setting.
    """
    if not (job.torch_elastic and job.torch_elastic.standalone):
        return
    commands = [process.command for group in context.groups for process, _ in group.members]
    launchers = [it for command in commands if isinstance(it := command.launcher, Torchrun) and it.reads_variables]
    crashes = next((it for it in launchers if it.variables.get("PET_STANDALONE") == ""), None)
    if crashes or not all(command.mentions("pet-standalone") for command in commands):
        place = at("spec", "elasticPolicy", "standalone")
        message = "the controller sets an empty PET_STANDALONE, on which torchrun crashes; remove the field"
        rests_on = (crashes, crashes.variables) if crashes else ()
        yield Problem(place, message, not crashes, (Edit(place.path),), rests_on=rests_on)


@rule("dynamic-worker-with-chief", WARN, TF_JOB)
def dynamic_worker_with_chief(job: Job) -> Iterator[Problem]:
    """A TFJob with `enableDynamicWorker` has a Chief or Master.

    The sparse `TF_CONFIG` lists only parameter servers and Workers. The Chief's has no host, not even its own,
    and no other pod hears of the Chief, unless the script builds its own cluster.

    Fix: Remove the role, so that Worker 0 leads, or remove `enableDynamicWorker`.
    """
    if job.spec.enable_dynamic_worker and job.pod_count > 1:
        for name in filter(job.count, job.kind.leaders):
            message = f"with enableDynamicWorker no TF_CONFIG lists the {name}, not even its own; remove one of the two"
            yield Problem(job.known_roles[name].at(), message)


@rule("trainjob-without-trainer", WARN, ResolvedTrainJob)
def trainjob_without_trainer(resolved: ResolvedTrainJob, context: Context[Any]) -> Iterator[Problem]:
    """A TrainJob with no `spec.trainer` uses a torch or JAX runtime of several nodes.

    Trainer then sets no rendezvous variables, so each pod trains alone and the job still succeeds.

    Fix: Set `spec.trainer.numNodes` (`num_nodes=` in the SDK, which drops an empty `trainer`).
    """
    step = resolved.trainer_step
    if resolved.job.spec.trainer or resolved.framework not in ("torch", "jax") or not step or step.count < 2:
        return
    own_variables = ("PET_NNODES", "PET_MASTER_ADDR", "MASTER_ADDR", "JAX_COORDINATOR_ADDRESS")
    process = context.processes.main(step)
    if not has_own_rendezvous(process, *own_variables) and not process.command.mentions("nnodes", "coordinator"):
        message = f"without spec.trainer the {step.count} pods get no rendezvous variables and each trains alone"
        yield Problem(at("spec"), f"{message}; set spec.trainer.numNodes (num_nodes=)")
