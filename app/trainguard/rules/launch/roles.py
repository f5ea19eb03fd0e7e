"""Roles that are copies of each other, of which only one was edited."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.kube.images import repository
from trainguard.kube.pods import Container, EnvVar
from trainguard.launchers.groups import Node, nodes_of
from trainguard.launchers.processes import Process
from trainguard.launchers.programs import file_name
from trainguard.launchers.values import is_known
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import PADDLE_JOB
from trainguard.resources.replicas import Replicas, Replicated
from trainguard.resources.runtimes import Runtime
from trainguard.rules.launch.nodes import setting_at
from trainguard.rules.registry import WARN, WORKLOADS, rule
from trainguard.text import listing, plain, quote
from trainguard.workloads.trainjobs import ResolvedTrainJob

# Arguments of a training script that every rank must share. Others, such as where to log, may well differ.
_SHARED = re.compile(
    r"--((?:num|max|n|total|train|num-train)-)?(epochs?|steps|iters|iterations)"
    r"|--(lr|learning-rate|(dist-)?backend|model(-name|-name-or-path|-id)?|arch|world-size|master-port)"
)
_FOR_ONE_ROLE = re.compile("master|worker|server|client|lead|head|rank|actor|learner")
_Peer = tuple[Replicas, Container]
_RANKS = ("chief", "master", "worker")
# In a tag, these tell builds of one version apart.
_FLAVOUR = re.compile(r"[cgt]pu|cuda|cu1|rocm|arm|amd|x86|chief|master|worker|launcher|server|driver|head|\bps\b")
_ACCELERATOR = re.compile(r"gpu|tpu|mig-|neuron|gaudi|ascend")
# What may well be for one rank alone: who it is, and what it reports or saves.
_OWN_VARIABLE = re.compile(
    r"RANK|ROLE|INDEX|MASTER|WORKER|CHIEF|LEADER|NODE|TASK|POD_|HOST|ADDR|PORT|VISIBLE|THREADS|NPROC|^PET_|^TF_CONFIG"
    r"|DEBUG|LOG|VERBOS|WANDB|MLFLOW|COMET|NEPTUNE|CLEARML|TENSORBOARD|SLACK|OUTPUT|SAVE|EXPORT|UNBUFFERED",
    re.IGNORECASE,
)
_ROLE = re.compile(r"chief|master|worker|leader|head|rank", re.IGNORECASE)
_OUTPUT = re.compile(r"out|ckpt|checkpoint|log|result|model|save|export|artifact|metric|board", re.IGNORECASE)


@rule("roles-disagree", WARN, *WORKLOADS)
def roles_disagree(workload: Replicated, context: Context[Any]) -> Iterator[Problem]:
    """Roles or steps that train together differ, as when only one copy was edited.

    It covers the rendezvous, the script, flags such as `--epochs`, the image's tag, and a device, variable or mount
    that only one has. The ranks then never meet, run different code, or wait for one that has ended. Parameter
    servers, evaluators and MPI launchers need only the same version of the image. What one rank may need alone, such
    as a place for its output, is not judged.

    Fix: Make them agree. A YAML anchor lets roles share one template.
    """
    mains = [pods.main for pods in workload.templates]
    if mains[1:] == mains[:-1]:
        return
    in_launch = list(_in_launch(workload, context))
    yield from in_launch
    # A TrainJob's own settings are for its trainer step alone.
    if not isinstance(workload, ResolvedTrainJob):
        yield from _in_containers(workload, compares_flags=not in_launch)


def _in_launch(workload: Replicated, context: Context[Any]) -> Iterator[Problem]:
    # The steps of a JobSet are one group only if it takes them all to make up the nodes.
    nodes = [
        node
        for group, node in nodes_of(context.groups)
        if node.settings.is_shared
        and (isinstance(workload, Job) or (node.settings.node_range or (0,))[0] == group.most_pods)
    ]
    for first, second in pairwise(nodes):
        if problem := _in_rendezvous(first, second):
            yield problem
            return
    members = [process for group in context.groups for process, _ in group.members]
    for one, other in pairwise(members if isinstance(workload, Job) else [node.process for node in nodes]):
        if one.written != other.written and (difference := _in_command(one, other)):
            names = f"{plain(one.pods.name[:20])} and {plain(other.pods.name[:20])}"
            message = f"{names} train together, but differ in {difference}; give both the same"
            yield Problem(other.word_at(len(other.written)), message, extent=("spec",))


def _in_rendezvous(first: Node, second: Node) -> Problem | None:
    one, other = first.settings, second.settings
    names = plain(first.process.pods.name[:20]), plain(second.process.pods.name[:20])
    if (one.node_range or (0, 0))[1] == 1:
        return None
    for name, mine, theirs in (("backend", one.backend, other.backend), ("id", one.run_id, other.run_id)):
        if mine.value != theirs.value and all(
            is_known(it.value) and (it.source or not it.is_inferred) for it in (mine, theirs)
        ):
            place = setting_at(second, theirs) if theirs.is_flag or not mine.source else setting_at(first, mine)
            message = f"{' and '.join(names)} differ in their rendezvous {name}, so they never meet; give both the same"
            return Problem(place, message, extent=("spec",))
    if one.port and other.port and one.port != other.port:
        node = first if str(other.port) == second.process.appended.get("PET_MASTER_PORT") else second
        message = f"{names[0]} uses port {one.port} and {names[1]} {other.port}, so they never meet; give both the same"
        place = node.process.invocation_at(node.launcher.invocation)
        return Problem(place, message, redacted="the roles use different ports, so they never meet", extent=("spec",))
    return None


def _in_command(one: Process, other: Process) -> str | None:
    (my_launcher, mine), (their_launcher, theirs) = _started_by(one), _started_by(other)
    if not (mine and theirs) or not all(is_known(word) for word in (mine[0], theirs[0])):
        return None
    if file_name(mine[0]) != file_name(theirs[0]):
        is_meant = _FOR_ONE_ROLE.search(f"{mine[0]} {theirs[0]}".lower())
        return "their script" if my_launcher and their_launcher and not is_meant else None
    if my_launcher != their_launcher:
        return "whether a launcher starts the script"
    my_values, their_values = _shared_arguments(mine), _shared_arguments(theirs)
    # An argument that one lacks may have the other's value by default.
    for name in sorted(my_values.keys() & their_values.keys()):
        if is_known(my_values[name] + their_values[name]) and not _is_same(my_values[name], their_values[name]):
            return name
    return None


def _started_by(process: Process) -> tuple[bool, Sequence[str]]:
    """Whether it has a launcher, and the script with its arguments. The image stands for an unknown entrypoint."""
    command, container = process.command, process.container
    if launcher := command.launcher:
        return True, launcher.words[launcher.script_position :] if launcher.is_complete else ()
    if python := command.python:
        return False, () if python.is_inline else (
            python.call.target,
            *python.invocation.words[python.call.position + 1 :],
        )
    if command.shell or any("$" in word for word in container.args):
        return False, ()
    return False, (container.image, *process.written)


def _shared_arguments(words: Sequence[str]) -> dict[str, str]:
    found = {}
    for word, following in pairwise((*words, "")):
        flag, equals, value = word.partition("=")
        if _SHARED.fullmatch(name := flag.replace("_", "-")):
            found[name] = value if equals else following
    return found


def _is_same(one: str, other: str) -> bool:
    try:
        return float(one) == float(other)
    except ValueError:
        return one == other


def _in_containers(workload: Replicated, compares_flags: bool) -> Iterator[Problem]:
    is_mpi = _is_mpi(workload)
    by_image: dict[object, _Peer] = {}
    by_work: dict[object, _Peer] = {}
    for pods in workload.templates:
        if (main := pods.main) is None or pods.count <= 0 or not pods.gets_pods:
            continue
        program = () if is_mpi else _program(main)
        yield from _version(*by_image.setdefault((repository(main.image), program), (pods, main)), pods, main)
        if isinstance(workload, Job):
            # A PaddleJob's masters are parameter servers.
            trains, work = pods.name.lower() in _RANKS and workload.kind is not PADDLE_JOB, repr(program)
        else:
            # A step has only its command and variables to tell it what to do.
            trains, work = bool(main.command or main.args), repr((main.command, main.args, main.env))
        if trains and not is_mpi:
            if work in by_work:
                yield from _work(workload, by_work[work], (pods, main), compares_flags)
            by_work[work] = pods, main


def _is_mpi(workload: Replicated) -> bool:
    if isinstance(workload, Job):
        return "Launcher" in workload.kind.roles
    return isinstance(workload, Runtime) and workload.framework == "mpi"


def _program(container: Container) -> tuple[str, ...]:
    """Its scripts, else all its words, else its image."""
    words = " ".join((*container.command, *container.args)).split()
    scripts = [word for word in words if word.endswith(".py")]
    return tuple(scripts or words or [repository(container.image)])


def _version(first: Replicas, theirs: Container, pods: Replicas, own: Container) -> Iterator[Problem]:
    (tag, digest), (other_tag, other_digest) = _tag_and_digest(own.image), _tag_and_digest(theirs.image)
    # A digest may be that of the other's tag.
    differs = digest != other_digest if digest and other_digest else tag != other_tag and not (digest or other_digest)
    if differs and _FLAVOUR.findall(tag) == _FLAVOUR.findall(other_tag) and own.image and theirs.image:
        what = "another digest" if digest else f"the tag {quote(other_tag)}"
        message = f"{plain(first.name)} has {what} of this image, so the two run different code; use the same"
        yield Problem(pods.container_at(own, "image"), message)


def _tag_and_digest(image: str) -> tuple[str, str]:
    name, _, digest = image.strip().rpartition("/")[2].partition("@")
    return name.partition(":")[2] or "latest", digest


def _work(workload: Replicated, earlier: _Peer, later: _Peer, compares_flags: bool) -> Iterator[Problem]:
    (first, theirs), (second, own) = earlier, later
    both_ways = [(first, theirs, second, own), (second, own, first, theirs)]
    for pods, main, other, full in both_ways:
        if (devices := _devices(full, True)) and not (_devices(main, True) or main.resources.claims):
            # Beside parameter servers, a chief may only coordinate.
            if pods.name.lower() == "worker" or all(role.name != "PS" for role in workload.templates):
                noun = "GPU" if full.resources.gpus else plain(devices[0])
                message = f"this has no {noun}, while {plain(other.name)} runs the same program with one; add it here"
                yield Problem(pods.container_at(main, "resources"), message)
            return  # whatever else differs follows from that
    for pods, main, other, full in both_ways:
        for field, missing in (
            ("resources", [] if _devices(main, False) else _devices(full, False)),
            ("env", _missing_variables(main, full)),
            ("volumeMounts", _missing_mounts(main, full, other.name.lower() != "worker")),
        ):
            if missing:
                message = f"{plain(other.name)} runs the same program with {listing(missing)}; add that here too"
                yield Problem(pods.container_at(main, field), message)
    before, after = _settings(theirs, compares_flags), _settings(own, compares_flags)
    if changed := [name for name, value in after.items() if not _is_same(before.get(name, value), value)]:
        message = f"{plain(first.name)} runs the same program with another value of {listing(changed)}; use the same"
        yield Problem(second.container_at(own), message)


def _devices(container: Container, are_accelerators: bool) -> list[str]:
    """The others are mostly network adapters."""
    resources = container.resources
    names = (name for name in resources.requests | resources.limits if "/" in name and resources.requested(name))
    return [name for name in names if bool(_ACCELERATOR.search(name)) == are_accelerators]


def _missing_variables(main: Container, full: Container) -> list[str]:
    if main.env_from:
        return []
    known = {entry.name for entry in main.env} | set(re.findall(r"(?<!\w)(\w++)=", " ".join(main.command + main.args)))
    return [entry.name for entry in full.env if entry.name not in known and _is_shared(entry)]


def _missing_mounts(main: Container, full: Container, may_save_alone: bool) -> list[str]:
    known = {mount.mount_path.rstrip("/") for mount in main.volume_mounts}
    if (main.resources.gpus or 0) > 1:
        known.add("/dev/shm")  # shm-missing tells that, with its fix
    missing = (mount for mount in full.volume_mounts if mount.mount_path.rstrip("/") not in known)
    return [m.mount_path for m in missing if not (may_save_alone and _OUTPUT.search(f"{m.name} {m.mount_path}"))]


def _settings(container: Container, with_flags: bool) -> dict[str, str]:
    words = " ".join(container.command + container.args).replace('"', "").replace("'", "").split()
    flags = _shared_arguments(words) if with_flags else {}
    variables = {e.name: e.value for e in container.env if e.value and _is_shared(e) and not _ROLE.search(e.value)}
    return {name: value for name, value in flags.items() if "$" not in value} | variables


def _is_shared(entry: EnvVar) -> bool:
    # A malformed name may hold a value.
    return entry.name.isidentifier() and not _OWN_VARIABLE.search(entry.name)
