"""Roles that are copies of each other, of which only one was edited."""

import re
from collections.abc import Iterator

from trainguard.findings import Problem
from trainguard.kube.images import repository
from trainguard.kube.pods import Container, EnvVar
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import JOBS, JOBSET, PADDLE_JOB, RUNTIMES
from trainguard.resources.replicas import Replicas, Replicated
from trainguard.resources.runtimes import Runtime
from trainguard.rules.registry import WARN, rule
from trainguard.text import listing, plain, quote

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
_SHARED_FLAG = re.compile(
    r"(?<!\S)--((?:num[-_])?(?:train[-_])?(?:epochs|steps)|max[-_]steps|lr|learning[-_]rate|backend"
    r"|model(?:[-_]name\w*)?)[= ]+[\"']?([\w./-]+)"
)


@rule("roles-disagree", WARN, *JOBS, JOBSET, *RUNTIMES)
def roles_disagree(workload: Replicated) -> Iterator[Problem]:
    """Roles or steps that run the same program differ, as when only one copy was edited.

    It covers the image's tag, a device, variable or mount that only one has, and flags such as `--epochs`. The ranks
    then run different code, or wait for one that has failed. Parameter servers, evaluators and MPI launchers need only
    the same version of the image. What one rank may need alone, such as a place for its output, is not judged.

    Fix: Make them agree. A YAML anchor lets roles share one template.
    """
    mains = [pods.main for pods in workload.templates]
    if mains[1:] == mains[:-1]:
        return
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
                yield from _work(workload, by_work[work], (pods, main))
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


def _work(workload: Replicated, earlier: _Peer, later: _Peer) -> Iterator[Problem]:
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
    settings = _settings(theirs)
    if changed := [name for name, value in _settings(own).items() if settings.get(name, value) != value]:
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


def _settings(container: Container) -> dict[str, str]:
    flags = _SHARED_FLAG.findall(" ".join(container.command + container.args))
    variables = {e.name: e.value for e in container.env if e.value and _is_shared(e) and not _ROLE.search(e.value)}
    return {f"--{name}": value for name, value in flags} | variables


def _is_shared(entry: EnvVar) -> bool:
    # A malformed name may hold a value.
    return entry.name.isidentifier() and not _OWN_VARIABLE.search(entry.name)
