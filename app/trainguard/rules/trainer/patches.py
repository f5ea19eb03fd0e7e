"""A TrainJob's `runtimePatches`, and the `podSpecOverrides` and `podTemplateOverrides` before them."""

from collections.abc import Iterator

from trainguard.context import Context
from trainguard.findings import Location, Problem, at
from trainguard.kube.names import is_domain_prefixed_path
from trainguard.resources.kinds import NODE, TRAIN_JOB
from trainguard.resources.runtimes import STEP_CONTAINERS
from trainguard.resources.trainjobs import TrainJob
from trainguard.rules.registry import DENY, rule
from trainguard.rules.wording import repeats
from trainguard.text import quote, suggest
from trainguard.workloads.trainjobs import ResolvedTrainJob


@rule("patch-target-unknown", DENY, ResolvedTrainJob)
def patch_target_unknown(resolved: ResolvedTrainJob) -> Iterator[Problem]:
    """A patch names a job or container that the runtime does not have.

    Trainer refuses the TrainJob, or adds a container with no image, and then the Job is refused.

    Fix: Use the runtime's names.
    """
    steps = resolved.runtime.steps_by_name
    names = {
        step.name: [dict.fromkeys(c.name for c in part) for part in (step.pod.containers, step.pod.init_containers)]
        for step in (steps.values() if resolved.job.patches else ())
    }
    for patch in resolved.job.patches:
        for target in patch.targets:
            if target not in steps:
                message = f"the runtime has no job {quote(target)}, so this cannot apply; {suggest(target, steps)}"
                yield Problem(Location(patch.path, (target,)), message)
                continue
            patched = {"container": patch.pod.containers, "init container": patch.pod.init_containers}
            for (noun, containers), known in zip(patched.items(), names[target], strict=True):
                for name in (container.name for container in containers if container.name not in known):
                    message = f"the runtime's job {quote(target)} has no {noun} {quote(name)}, so it is refused"
                    yield Problem(Location(patch.path, (target, name)), f"{message}; {suggest(name, known)}")


@rule("patch-reserved-env", DENY, TRAIN_JOB)
def patch_reserved_env(job: TrainJob) -> Iterator[Problem]:
    """A patch sets `env` on the `node` container or an initializer's.

    Trainer refuses the TrainJob.

    Fix: Use `spec.trainer.env`, or the initializer's `env`.
    """
    for patch in job.patches:
        for container in patch.pod.containers:
            if container.env and container.name in STEP_CONTAINERS.values():
                home = "trainer" if container.name == NODE else f"initializer.{container.name.partition('-')[0]}"
                message = f"Trainer refuses a patch to the env of {quote(container.name)}; use spec.{home}.env"
                yield Problem(Location(patch.path, (*patch.targets, container.name)), message)


@rule("patch-invalid", DENY, TRAIN_JOB)
def patch_invalid(job: TrainJob, context: Context[TrainJob]) -> Iterator[Problem]:
    """A patch's `manager` is not a domain and a path, or two `podSpecOverrides` have the same target.

    Trainer refuses the TrainJob.

    Fix: Write the manager like `example.com/team`, and merge overrides of the same job.
    """
    for i, patch in enumerate(job.spec.runtime_patches):
        if not is_domain_prefixed_path(patch.manager):
            message = f'Trainer refuses the manager {quote(patch.manager)}; write it like "example.com/team"'
            yield Problem(at("spec", "runtimePatches", i, "manager"), message)
    targets = [target.name for override in job.spec.pod_spec_overrides for target in override.target_jobs]
    for _, name in repeats(targets):
        # Kueue appends an override for each job as it admits a TrainJob, and that must pass.
        message = f"Trainer 2.0 refuses two overrides of the job {quote(name)}; merge them"
        yield Problem(at("spec", "podSpecOverrides"), message, only_warns=context.old is not None)


@rule("patches-changed-while-running", DENY, TRAIN_JOB)
def patches_changed_while_running(job: TrainJob, context: Context[TrainJob]) -> Iterator[Problem]:
    """An update changes the patches of a TrainJob that is suspended neither before nor after it.

    The running JobSet does not get the change, and Trainer refuses it.

    Fix: Suspend the TrainJob first.
    """
    old = context.old
    if old is None or old.spec.suspend or job.spec.suspend:
        return
    if [(p.targets, p.template) for p in old.patches] != [(p.targets, p.template) for p in job.patches]:
        message = "a running TrainJob does not take changes to its patches; suspend it first"
        yield Problem(at(*(job.patches or old.patches)[0].path[:2]), message)
