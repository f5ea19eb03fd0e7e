"""Roles that are copies of each other, of which only one was edited."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.kube.names import repository
from trainguard.kube.pods import Container, EnvVar
from trainguard.launchers.groups import Node, nodes_of
from trainguard.launchers.processes import Process
from trainguard.launchers.programs import file_name
from trainguard.launchers.values import is_known
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import JOBS, JOBSET, PADDLE_JOB, RUNTIMES
from trainguard.resources.replicas import Replicas, Replicated
from trainguard.resources.runtimes import Runtime
from trainguard.rules.launch.nodes import setting_at
from trainguard.rules.registry import WARN, rule
from trainguard.text import listing, plain, quote

# Arguments of a training script that every rank must share. Others, such as where to log, may well differ.
_SHARED = re.compile(
    r"--((?:num|max|n|total|train|num-train)-)?(epochs?|steps|iters|iterations)"
    r"|--(lr|learning-rate|(dist-)?backend|model(-name|-name-or-path|-id)?|arch|world-size|master-port)"
)
_FOR_ONE_ROLE = re.compile("master|worker|server|client|lead|head|rank|actor|learner")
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


class _Role(NamedTuple):
    pods: Replicas
    main: Container
    # Its command and args, with any script split at its spaces.
    words: list[str]

    @property
    def name(self) -> str:
        return plain(self.pods.name[:20])

    @property
    def script(self) -> str:
        """The last one, since a role may prepare something first."""
        return next((file_name(word) for word in reversed(self.words) if word.endswith(".py")), "")

    @property
    def program(self) -> str:
        return self.script or " ".join(self.words) or repository(self.main.image)


# A TrainJob's own settings are for its trainer step alone, so only its runtime is judged.
@rule("roles-disagree", WARN, *JOBS, JOBSET, *RUNTIMES)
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
    roles = [
        _Role(pods, main, re.sub("[\"']", "", " ".join(main.command + main.args)).split())
        for pods, main in zip(workload.templates, mains, strict=True)
        if main and pods.count > 0 and pods.gets_pods
    ]
    is_mpi = _is_mpi(workload)
    yield from _in_images(roles, is_mpi)
    if is_mpi:
        return
    nodes = _nodes_of_one_group(workload, context)
    if problem := next(filter(None, (_in_rendezvous(*pair) for pair in pairwise(nodes))), None):
        yield problem
        return
    for one, other in _peers(workload, roles, nodes):
        processes = context.processes.main(one.pods), context.processes.main(other.pods)
        if one.words != other.words and (difference := _in_launch(*processes) or _in_arguments(one, other)):
            message = f"{one.name} and {other.name} train together, but differ in {difference}; give both the same"
            yield Problem(processes[1].word_at(len(processes[1].written)), message, extent=("spec",))
        if one.program == other.program:
            yield from _in_containers(workload, one, other)


def _is_mpi(workload: Replicated) -> bool:
    if isinstance(workload, Job):
        return "Launcher" in workload.kind.roles
    return isinstance(workload, Runtime) and workload.framework == "mpi"


def _nodes_of_one_group(workload: Replicated, context: Context[Any]) -> list[Node]:
    """The steps of a JobSet are one group only if it takes them all to make up the nodes."""
    return [
        node
        for group, node in nodes_of(context.groups)
        if node.settings.is_shared
        and (isinstance(workload, Job) or (node.settings.node_range or (0,))[0] == group.most_pods)
    ]


def _peers(workload: Replicated, roles: Sequence[_Role], nodes: Sequence[Node]) -> Iterator[tuple[_Role, _Role]]:
    """Each role that trains, after the last one that it trains with."""
    launching = {node.process.pods.name for node in nodes}
    last: dict[str, _Role] = {}
    for role in roles:
        if isinstance(workload, Job):
            # A PaddleJob's masters are parameter servers.
            trains, team = role.pods.name.lower() in _RANKS and workload.kind is not PADDLE_JOB, ""
        else:
            # Without a launcher, a step has only its command and variables to tell it what to do.
            trains, team = bool(role.words), "" if role.pods.name in launching else repr((role.words, role.main.env))
        if trains:
            if team in last:
                yield last[team], role
            last[team] = role


def _in_images(roles: Sequence[_Role], is_mpi: bool) -> Iterator[Problem]:
    firsts: dict[tuple[str, str], _Role] = {}
    for role in roles:
        first = firsts.setdefault((repository(role.main.image), "" if is_mpi else role.program), role)
        own, theirs = role.main.image, first.main.image
        if own == theirs or not (own and theirs):
            continue
        (tag, digest), (other_tag, other_digest) = _tag_and_digest(own), _tag_and_digest(theirs)
        # A digest may be that of the other's tag.
        if bool(digest) != bool(other_digest):
            continue
        differs = digest != other_digest if digest else tag != other_tag
        if differs and _FLAVOUR.findall(tag) == _FLAVOUR.findall(other_tag):
            what = "another digest" if digest else f"the tag {quote(other_tag)}"
            message = f"{first.name} has {what} of this image, so the two run different code; use the same"
            yield Problem(role.pods.container_at(role.main, "image"), message)


def _tag_and_digest(image: str) -> tuple[str, str]:
    name, _, digest = image.strip().rpartition("/")[2].partition("@")
    return name.partition(":")[2] or "latest", digest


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


def _in_launch(one: Process, other: Process) -> str | None:
    (my_launcher, mine), (their_launcher, theirs) = _started_by(one), _started_by(other)
    if not (mine and theirs and is_known(mine + theirs)):
        return None
    if file_name(mine) == file_name(theirs):
        return "whether a launcher starts the script" if my_launcher != their_launcher else None
    is_meant = _FOR_ONE_ROLE.search(f"{mine} {theirs}".lower())
    return "their script" if my_launcher and their_launcher and not is_meant else None


def _started_by(process: Process) -> tuple[bool, str | None]:
    """Whether it has a launcher, and its script if that is visible."""
    if launcher := process.command.launcher:
        return True, launcher.script if launcher.is_complete else None
    python = process.command.python
    return False, python.call.target if python and not python.is_inline else None


def _in_arguments(one: _Role, other: _Role) -> str | None:
    if (one.script, one.main.command[:1]) != (other.script, other.main.command[:1]):
        return None
    # An argument that one lacks may have the other's value by default.
    return next(iter(_changed(_shared_arguments(one.words), _shared_arguments(other.words))), None)


def _shared_arguments(words: Sequence[str]) -> dict[str, str]:
    found = {}
    for word, following in pairwise((*words, "")):
        flag, equals, value = word.partition("=")
        if _SHARED.fullmatch(name := flag.replace("_", "-")):
            found[name] = (value if equals else following).rstrip(";\\")
    return {name: value for name, value in found.items() if value and "$" not in value}


def _changed(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return [name for name, value in after.items() if not _is_same(before.get(name, value), value)]


def _is_same(one: str, other: str) -> bool:
    try:
        return one == other or float(one) == float(other)
    except ValueError:
        return False


def _in_containers(workload: Replicated, first: _Role, second: _Role) -> Iterator[Problem]:
    both_ways = (first, second), (second, first)
    for role, other in both_ways:
        if (devices := _devices(other.main, True)) and not (_devices(role.main, True) or role.main.resources.claims):
            # Beside parameter servers, a chief may only coordinate.
            if role.name.lower() == "worker" or all(pods.name != "PS" for pods in workload.templates):
                noun = "GPU" if other.main.resources.gpus else plain(devices[0])
                message = f"this has no {noun}, while {other.name} runs the same program with one; add it here"
                yield Problem(role.pods.container_at(role.main, "resources"), message)
            return  # whatever else differs follows from that
    for role, other in both_ways:
        for field, missing in (
            ("resources", [] if _devices(role.main, False) else _devices(other.main, False)),
            ("env", _missing_variables(role.main, other.main)),
            ("volumeMounts", _missing_mounts(role.main, other.main, other.name.lower() != "worker")),
        ):
            if missing:
                message = f"{other.name} runs the same program with {listing(missing)}; add that here too"
                yield Problem(role.pods.container_at(role.main, field), message)
    if changed := _changed(_shared_variables(first.main), _shared_variables(second.main)):
        message = f"{first.name} runs the same program with another value of {listing(changed)}; use the same"
        yield Problem(second.pods.container_at(second.main, "env"), message)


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


def _shared_variables(container: Container) -> dict[str, str]:
    return {e.name: e.value for e in container.env if e.value and _is_shared(e) and not _ROLE.search(e.value)}


def _is_shared(entry: EnvVar) -> bool:
    # A malformed name may hold a value.
    return entry.name.isidentifier() and not _OWN_VARIABLE.search(entry.name)
