"""Moving a problem in a resolved TrainJob to the TrainJob's own field that is behind it."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import fields

from trainguard.edits import Edit, FieldPath
from trainguard.findings import Place, Problem
from trainguard.resources.kube.pod_spec import Container
from trainguard.resources.kube.views import View
from trainguard.resources.trainer.resolved import ResolvedStep, ResolvedTrainJob
from trainguard.resources.trainer.runtimes import NODE, TRAINER
from trainguard.resources.trainer.trainjobs import StepPatch, Trainer, TrainJob, TrainJobSpec, TrainJobView
from trainguard.text import quote

_TRAINER = ("spec", "trainer")
_RUNTIME_REF = ("spec", "runtimeRef")


class _Spot(NamedTuple):
    """A place within one step."""

    step: ResolvedStep
    # Below the pod template, or None for a field of the Job.
    in_pod: FieldPath | None = None
    container: Container | None = None
    in_container: FieldPath = ()


def with_runtime_defaults(resolved: ResolvedTrainJob) -> ResolvedTrainJob:
    """The same TrainJob with no settings or patches. What is wrong with it is the runtime's fault."""
    spec = resolved.job.spec
    bare = TrainJobSpec(spec.runtime_ref, spec.trainer and Trainer(), suspend=spec.suspend)
    return ResolvedTrainJob(TrainJob(TrainJobView(resolved.metadata, bare), ""), resolved.runtime)


def is_in_runtime(path: FieldPath) -> bool:
    return path[:2] in (("spec", "template"), ("spec", "mlPolicy"))


def blame(resolved: ResolvedTrainJob, problem: Problem, is_inherited: bool) -> Problem:
    """`is_inherited` says that the runtime has the problem without this TrainJob's settings."""
    path, owners = problem.place
    problem = problem._replace(fix=_own_fix(resolved, problem.fix))
    if not is_in_runtime(path):
        return problem
    target: FieldPath = _RUNTIME_REF
    where = "in the runtime, "
    if spot := _spot(resolved, path):
        setting = _setting_behind(resolved, spot)
        lacks_image = setting == "image" and spot.container is not None and not spot.container.image
        if setting and (lacks_image or not is_inherited):
            return problem._replace(place=Place((*_TRAINER, setting), owners))
        patch = None if is_inherited else next((p for p in reversed(resolved.job.patches) if _sets(p, spot)), None)
        target = patch.path if patch else _RUNTIME_REF
        where = f"in step {quote(spot.step.name)}, "
    redacted = problem.redacted and where + problem.redacted
    return problem._replace(place=Place(target, owners), message=where + problem.message, redacted=redacted)


def _spot(resolved: ResolvedTrainJob, path: FieldPath) -> _Spot | None:
    match path:
        case ("spec", "template", "spec", "replicatedJobs", int(position), *in_step):
            step = resolved.steps[position]
        case _:
            return None
    if in_step[:3] != ["template", "spec", "template"]:
        return _Spot(step)
    match in_pod := tuple(in_step[3:]):
        case ("spec", "containers" | "initContainers" as section, int(index), *inside):
            containers = step.spec.containers if section == "containers" else step.spec.init_containers
            return _Spot(step, in_pod, containers[index] if index < len(containers) else None, tuple(inside))
    return _Spot(step, in_pod)


def _setting_behind(resolved: ResolvedTrainJob, spot: _Spot) -> str | None:
    """The field of spec.trainer that wrote this place."""
    trainer, container = resolved.trainer, spot.container
    if container is None or container.name != NODE or not spot.step.takes_settings:
        return None
    match spot.in_container:
        case ("resources", *_) if trainer.resources_per_node:
            return "resourcesPerNode"
        case ("env", int(index), *_):
            return "env" if index >= len(container.env) - len(trainer.env) else None
        case ("env",) if trainer.env:
            return "env"
        case ("image",) if spot.step.label == TRAINER and (trainer.image or not container.image):
            return "image"
        case ("command" | "args" as name, *_) if spot.step.label == TRAINER and getattr(trainer, name):
            return name
    return None


def _sets(patch: StepPatch, spot: _Spot) -> bool:
    if spot.step.name not in patch.targets or not spot.in_pod:
        return False
    if spot.in_pod[0] == "metadata":
        metadata = patch.template.spec.template.metadata
        return bool(metadata.labels or metadata.annotations)
    if spot.container is None:
        return _may_set(patch.pod, spot.in_pod[1:])
    patched = (c for c in (*patch.pod.containers, *patch.pod.init_containers) if c.name == spot.container.name)
    return any(_may_set(container, spot.in_container) for container in patched)


def _may_set(view: View, path: FieldPath) -> bool:
    """A field that the view does not read may be set."""
    name = next((field.name for field in fields(view) if (field.encode_name,) == path[:1]), None)
    return name is None or getattr(view, name) != getattr(type(view)(), name)


def _own_fix(resolved: ResolvedTrainJob, fix: Sequence[Edit]) -> tuple[Edit, ...]:
    """The fix in the TrainJob's own fields, or none if a part of it lies in the runtime."""
    edits = []
    for edit in fix:
        path = _own_path(resolved, edit.path)
        source = edit.moved_from and _own_path(resolved, edit.moved_from)
        if path is None or (edit.moved_from and source is None):
            return ()
        edits.append(edit._replace(path=path, moved_from=source))
    return tuple(edits)


def _own_path(resolved: ResolvedTrainJob, path: FieldPath) -> FieldPath | None:
    if not is_in_runtime(path):
        return path
    spot = _spot(resolved, path)
    if spot is None or spot.container is None or (setting := _setting_behind(resolved, spot)) is None:
        return None
    match spot.in_container:
        case ("env", int(index), *inside):
            return (*_TRAINER, setting, index - len(spot.container.env) + len(resolved.trainer.env), *inside)
        case ("env",) | ("resources",):
            return None  # these are merged, so the whole of one is not the TrainJob's
    return (*_TRAINER, setting, *spot.in_container[1:])
