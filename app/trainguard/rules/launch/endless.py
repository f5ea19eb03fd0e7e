"""Containers that keep their pod from ending."""

import re
from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.kube.names import repository
from trainguard.launchers.processes import Process
from trainguard.launchers.programs import program_and_arguments
from trainguard.resources.jobs import Job
from trainguard.resources.jobsets import JobSet
from trainguard.resources.kinds import CURRENT_JOBS
from trainguard.rules.registry import JOBSETS, WARN, WORKLOADS, rule
from trainguard.text import quote
from trainguard.workloads.base import PodSet

# In the name of a program or an image.
_SERVER = re.compile(
    r"tensorboard|jupyter|code-server|nginx|envoy|redis(?!-cli)|memcached|etcd(?!ctl)|fluent-?bit|fluentd|filebeat"
    r"|promtail|otelcol|opentelemetry-collector|(?:dcgm|node)-exporter|(?:sql|oauth2?|rbac)-proxy"
)
# A sidecar that has any of these may end when the training does.
_WATCHES = re.compile(r"(?<![&>])&(?![&>])|\b(?:timeout|while|until|kill|pkill|exit|wait)\b|--pid|quitquitquit")


@rule("command-never-exits", WARN, *WORKLOADS, node=Process)
def command_never_exits(process: Process, context: Context[Any]) -> Iterator[Problem]:
    """A script waits for ever after its training, or an init container never exits.

    A pod ends only when all its containers have, so it keeps its GPUs. A pod that only sleeps is taken for a sandbox.

    Fix: Remove the wait. Give an init container that serves `restartPolicy: Always`.
    """
    command, container, pods = process.command, process.container, process.pods
    if command.endless is None or process.may_be_overridden or container.restart_policy == "Always":
        return
    cause = "the loop" if command.endless.program in ("true", ":") else program_and_arguments(command.endless)[0]
    if pods.position_of(container) >= len(pods.pod.containers):
        message = f"{cause} never exits, so the pod never starts; give this init container restartPolicy: Always"
        yield Problem(pods.container_at(container), message)
    elif _stays_after_training(process) and _if_it_stays(pods, context):
        message = f"{cause} keeps the pod running after its training, with all that it holds; remove it"
        yield Problem(process.invocation_at(command.endless), message)


def _stays_after_training(process: Process) -> bool:
    training, endless = process.command.training, process.command.endless
    return bool(training and endless and training.statement <= endless.statement)


@rule("sidecar-never-exits", WARN, *CURRENT_JOBS, *JOBSETS, node=PodSet)
def sidecar_never_exits(pods: PodSet, context: Context[Any]) -> Iterator[Problem]:
    """A loop or a server, such as TensorBoard or a log shipper, is a regular container beside the training.

    A pod ends only when all its containers do. So the job never succeeds, or its pods keep their GPUs afterwards. A
    server is known by its image or command, or else by a port or a probe. One that watches for the end is not judged.

    Fix: Move it to `initContainers`, with `restartPolicy: Always`. That needs training-operator 1.8 or later.
    """
    if len(pods.pod.containers) < 2 or pods.pod.share_process_namespace or not (result := _if_it_stays(pods, context)):
        return
    processes = [context.processes.of(pods, container) for container in pods.pod.containers]
    # Where no name says which container is the main one, it may come second.
    main = next((p for p in processes if (p.container is pods.main if pods.main_name else not _is_endless(p))), None)
    if main is None or main.command.endless or re.search("quitquitquit|shutdown", " ".join(main.written)):
        return
    for process in processes:
        if process is not main and (_is_endless(process) or _listens(process)) and not _stays_after_training(process):
            message = f"the sidecar {quote(process.container.name)} never exits, so {result}"
            advice = "make it an init container with restartPolicy: Always"
            yield Problem(pods.container_at(process.container), f"{message}; {advice}")


def _is_endless(process: Process) -> bool:
    container, command = process.container, process.command
    if command.endless:
        return True
    # A command of its own may use the image only for its tools.
    programs = [program_and_arguments(it)[0] for it in command.work if not it.is_conditional]
    given = [word for word in container.args[:1] if not word.startswith("-")]
    names = programs if container.command else given or [repository(container.image)]
    return any(map(_SERVER.search, names)) and not _may_watch(process)


def _listens(process: Process) -> bool:
    container = process.container
    has_port = container.ports or container.liveness_probe or container.readiness_probe
    # The port of one with GPUs may be that of more training.
    return bool(has_port) and not container.resources.gpus and not _may_watch(process)


def _may_watch(process: Process) -> bool:
    return bool(_WATCHES.search(" ".join(process.written)))


def _if_it_stays(pods: PodSet, context: Context[Any]) -> str | None:
    """What comes of a pod that never ends. Nothing does if it serves the others, or is deleted when they end."""
    resource = context.resource
    if context.mpi and context.mpi.workers and context.mpi.workers.pods is pods:
        return None
    if isinstance(resource, JobSet):
        policy = resource.jobset_spec.success_policy
        is_target = pods.name in (policy.target_replicated_jobs or (pods.name,))
        has_others = len(policy.target_replicated_jobs or resource.steps) > 1
        return "its Job never completes" if is_target and not (policy.operator == "Any" and has_others) else None
    assert isinstance(resource, Job)
    if resource.ending and resource.ending.role is pods.written:
        return "the job never succeeds"
    has_ttl = resource.run_policy.ttl_seconds_after_finished is not None
    is_deleted = has_ttl or resource.clean_pod_policy in ("Running", "All")
    serves = pods.name in resource.kind.never_exit + resource.kind.outlive_job
    return None if is_deleted or serves else "these pods outlive the job"
