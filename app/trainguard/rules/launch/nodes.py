"""torchrun's settings, also under accelerate, beside the pods that the job has."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.findings import Location, Problem, at
from trainguard.launchers.base import Setting
from trainguard.launchers.groups import Group, Node, nodes_of
from trainguard.launchers.pytorch import Torchrun
from trainguard.resources.jobs import Job
from trainguard.resources.replicas import Replicated
from trainguard.rules.registry import DENY, TORCH_JOBS, WARN, rule
from trainguard.text import counted
from trainguard.workloads.trainjobs import ResolvedTrainJob

_POLICY_FIELDS = {"PET_RDZV_ENDPOINT": "rdzvHost", "PET_RDZV_BACKEND": "rdzvBackend"}


def _is_from_controller(node: Node, setting: Setting) -> bool:
    return node.process.appended.get(setting.source) == setting.value


def setting_at(node: Node, setting: Setting) -> Location:
    """Where the setting was written."""
    process, launcher = node.process, node.launcher
    if setting.source in _POLICY_FIELDS and _is_from_controller(node, setting):
        return at("spec", "elasticPolicy", _POLICY_FIELDS[setting.source])
    position = next((flag.span.start for flag in launcher.all_flags if flag.spelling == setting.source), 0)
    return process.variable_at(setting.source) or process.invocation_at(launcher.invocation, position)


def _remedy(node: Node, setting: Setting, variable: str, otherwise: str) -> str:
    """Where the controller has the right value, the author's own only has to go."""
    is_covered = isinstance(node.launcher, Torchrun) and variable in node.process.appended
    return "remove it" if setting.is_flag and is_covered else otherwise


def _is_told_elsewhere(workload: Replicated) -> bool:
    """Whether the controller sets no rendezvous at all, which has rules of its own."""
    if isinstance(workload, ResolvedTrainJob):
        return workload.framework == "torch" and workload.job.spec.trainer is None
    return isinstance(workload, Job) and workload.lacks_torch_master


def _once(problems: Iterator[Problem]) -> Iterator[Problem]:
    """A field of `elasticPolicy` reaches every role."""
    return iter({problem.location: problem for problem in problems}.values())


@rule("torchrun-standalone", DENY, *TORCH_JOBS, supersedes=("roles-disagree",))
def torchrun_standalone(workload: Replicated, context: Context[Any]) -> Iterator[Problem]:
    """torchrun has `--standalone` in a job of several pods.

    Each pod gets a rendezvous of its own. If torchrun still expects several nodes, as `PET_NNODES` tells it to,
    each waits alone and then fails. With `--nnodes=1` each trains a model of its own, which only warns.

    Fix: Remove `--standalone`, or use one pod.
    """
    for group, node in nodes_of(context.groups):
        settings = node.settings
        if not settings.is_standalone or settings.node_range is None:
            continue
        least, flag = settings.node_range[0], node.launcher.flags.get("standalone")
        place, name = setting_at(node, settings.standalone), settings.standalone.source
        if least > 1:
            is_read = isinstance(node.launcher, Torchrun) and bool(flag or node.launcher.reads_variables)
            has_address = any(v in node.process.appended for v in ("PET_MASTER_ADDR", "PET_RDZV_ENDPOINT"))
            fix = node.process.replacing_in(node.launcher.invocation, flag.span, []) if flag and has_address else ()
            message = f"with {name} each pod waits alone for {least} nodes ({settings.nnodes.source}), then fails"
            rests_on = settings.standalone, settings.nnodes
            yield Problem(place, f"{message}; remove it", not is_read, fix, rests_on=rests_on)
        elif group.size > 1:
            message = f"with {name} each of the {group.size} pods trains a model of its own"
            yield Problem(place, f"{message}; remove it and any --nnodes, or use one pod", only_warns=True)


@rule("nnodes-mismatch", WARN, *TORCH_JOBS, supersedes=("roles-disagree",))
def nnodes_mismatch(workload: Replicated, context: Context[Any]) -> Iterator[Problem]:
    """The launcher is told of more nodes than the job has pods, or of fewer.

    With more, it waits until it times out. With fewer, the other pods train alone or not at all. A flag beats
    `PET_NNODES`, and a PyTorchJob's `WORLD_SIZE` is its pods times a numeric `nprocPerNode`.

    Fix: Remove `--nnodes` where the controller sets `PET_NNODES`. Otherwise match the counts.
    """
    for group, node in nodes_of(context.groups):
        settings, nnodes = node.settings, node.settings.nnodes
        if not settings.is_shared or settings.node_range is None:
            continue
        least, most = settings.node_range
        is_default = not nnodes.source
        if is_default and (_is_told_elsewhere(workload) or nnodes.is_inferred):
            continue
        # The static backend takes a range's upper end, which is no fault of the range.
        if _is_from_controller(node, nnodes) and not (settings.is_static and ":" in nnodes.value):
            continue
        name = nnodes.source or "--nnodes"
        advice = _remedy(node, nnodes, "PET_NNODES", f"set {name} to {group.size}")
        if least > group.most_pods:
            is_world_size = node.process.appended.get("WORLD_SIZE") == nnodes.value
            fault = f"waits for {least} nodes{', as WORLD_SIZE counts processes,' * is_world_size} and the job has "
            fault += counted(group.most_pods, "pod")
        elif most < (launching := sum(other.copies for other in group.nodes)):
            fault = f"is {most}{' by default' * is_default}, so the {launching} pods do not train as one group"
        else:
            continue
        yield Problem(setting_at(node, nnodes), f"{name} {fault}; {advice}")


@rule("node-rank-invalid", DENY, *TORCH_JOBS)
def node_rank_invalid(workload: Replicated, context: Context[Any]) -> Iterator[Problem]:
    """Several pods have the same node rank, or one has a rank beyond the number of nodes.

    The static rendezvous waits for a rank that no pod has, until it times out. c10d ignores the rank. This only
    warns where the rank is the default, or other pods may fill the gap.

    Fix: Remove `--node_rank` where the controller sets `PET_NODE_RANK`. Otherwise pass each pod's own index.
    """
    for group in context.groups:
        static = [node for node in group.nodes if node.settings.is_static and _most_nodes(node) > 1]
        holders: Counter[int | None] = Counter()
        for node in static:
            holders[node.settings.node_rank.number] += node.copies
        for node in static:
            setting, nodes = node.settings.node_rank, _most_nodes(node)
            rank, is_default = setting.number, not setting.source
            if rank is None or _is_from_controller(node, setting) or (is_default and not _defaults_apply(node)):
                continue
            name = setting.source or "--node_rank"
            index = next((v for v in ("PET_NODE_RANK", "JOB_COMPLETION_INDEX") if v in node.process.appended), "")
            advice = _remedy(node, setting, "PET_NODE_RANK", f"pass $({index})" if index else "give each its own")
            if holders[rank] > 1:
                message = f"{name} is {rank} in {holders[rank]} pods, so they wait for a rank that never comes"
                may_run = is_default or not group.size <= nodes == group.most_pods
                yield Problem(setting_at(node, setting), f"{message}; {advice}", may_run, rests_on=(node.settings,))
            elif not 0 <= rank < nodes and group.size <= nodes:
                message = f"{name} is {rank}, and {nodes} nodes have the ranks 0 to {nodes - 1}; {advice}"
                yield Problem(setting_at(node, setting), message, only_warns=True)


def _most_nodes(node: Node) -> int:
    return (node.settings.node_range or (0, 0))[1]


def _defaults_apply(node: Node) -> bool:
    """Whether a setting that nothing gives is a fault of this command, and is sure to be missing."""
    has_address = bool(node.settings.endpoint.source)
    return not node.settings.is_inferred and (has_address or not _is_told_elsewhere(node.process.workload.resource))


def _dials_itself(group: Group, node: Node) -> bool:
    """Whether some pod with these settings looks in itself for a store that another pod hosts."""
    settings = node.settings
    if not (settings.is_shared and settings.is_loopback) or _most_nodes(node) < 2:
        return False
    if settings.is_static:
        return node.copies > 1 or bool(settings.node_rank.number)
    if settings.backend.value != "c10d" or settings.has_own_store:
        return False
    return sum(other.copies for other in group.nodes if other.settings.is_loopback) > 1


def _loopback_problem(node: Node, setting: Setting, cause: str, advice: str, fix: tuple[Edit, ...] = ()) -> Problem:
    settings = node.settings
    trains_alone = (settings.node_range or (0, 0))[0] == 1
    result = "each pod trains alone" if trains_alone else "the pods never meet"
    # Under hostNetwork, pods on one machine share their loopback. A sidecar may forward the port.
    pod = node.process.pods.pod
    may_run = trains_alone or not setting.source or pod.host_network or len(pod.containers) > 1
    return Problem(setting_at(node, setting), f"{cause}, so {result}; {advice}", may_run, fix, rests_on=(settings,))


@rule("rendezvous-loopback", DENY, *TORCH_JOBS, supersedes=("roles-disagree",))
def rendezvous_loopback(workload: Replicated, context: Context[Any]) -> Iterator[Problem]:
    """The pods are told to meet at `localhost` or another loopback address.

    Each pod dials itself, and waits until it times out. It only warns if one node is enough, so that each pod
    trains alone, under `hostNetwork` or beside a sidecar. The first node alone may use such an address.

    Fix: Remove the setting where the controller gives an address. Otherwise name the first pod.
    """

    def problems() -> Iterator[Problem]:
        for group, node in nodes_of(context.groups):
            endpoint = node.settings.endpoint
            if not _dials_itself(group, node):
                continue
            if endpoint.source:
                name = "rdzvHost" if _is_from_controller(node, endpoint) else endpoint.source
                variable = "PET_MASTER_ADDR" if node.settings.is_static else "PET_RDZV_ENDPOINT"
                advice = "remove it" if name == "rdzvHost" else _remedy(node, endpoint, variable, "name the first pod")
                yield _loopback_problem(node, endpoint, f"{name} is a loopback address", advice)
            elif node.settings.is_static and _defaults_apply(node):
                yield _loopback_problem(node, endpoint, "--master_addr is localhost by default", "name the first pod")

    return _once(problems())


@rule("rendezvous-endpoint-missing", DENY, *TORCH_JOBS, supersedes=("roles-disagree",))
def rendezvous_endpoint_missing(workload: Replicated, context: Context[Any]) -> Iterator[Problem]:
    """torchrun uses the c10d backend and has no endpoint.

    c10d ignores `PET_MASTER_ADDR` and uses localhost, so each pod waits alone. Only `elasticPolicy` makes a
    controller set an endpoint. It only warns if one node is enough, or `envFrom` may hold the endpoint.

    Fix: Add `--rdzv_endpoint=$(PET_MASTER_ADDR):$(PET_MASTER_PORT)`, or remove `--rdzv_backend`.
    """
    for group, node in nodes_of(context.groups):
        settings = node.settings
        if settings.backend.value == "c10d" and not settings.endpoint.source and _dials_itself(group, node):
            fix: tuple[Edit, ...] = ()
            flag = node.launcher.flags.get("rdzv-backend")
            if flag and isinstance(node.launcher, Torchrun) and "PET_MASTER_ADDR" in node.process.appended:
                endpoint = "--rdzv_endpoint=$(PET_MASTER_ADDR):$(PET_MASTER_PORT)"
                after = range(flag.span.stop, flag.span.stop)
                fix = node.process.replacing_in(node.launcher.invocation, after, [endpoint])
            cause, advice = "c10d with no endpoint uses localhost", "add --rdzv_endpoint with the first pod's address"
            yield _loopback_problem(node, settings.backend, cause, advice, fix)


@rule("rendezvous-id-missing", WARN, *TORCH_JOBS)
def rendezvous_id_missing(workload: Replicated, context: Context[Any]) -> Iterator[Problem]:
    """torchrun meets through etcd and has no id for the job.

    Every job on that etcd then shares one rendezvous. A later job finds it closed, or joins another's nodes. An etcd
    that is named after the job is taken for its own.

    Fix: Set `elasticPolicy.rdzvId`, or `--rdzv_id`, to a name that no other job uses.
    """
    return _once(
        Problem(
            setting_at(node, node.settings.backend),
            "with no id, all jobs on this etcd share one rendezvous; set "
            + ("elasticPolicy.rdzvId" if _is_from_controller(node, node.settings.backend) else "--rdzv_id"),
        )
        for _, node in nodes_of(context.groups)
        if node.settings.is_shared
        and node.settings.backend.value in ("etcd", "etcd-v2")
        and node.settings.run_id == Setting("none")
        and not (set(node.settings.host.partition(".")[0].split("-")) - {"etcd"}) & set(workload.name.split("-"))
    )
