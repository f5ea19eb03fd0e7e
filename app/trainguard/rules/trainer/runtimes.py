"""The steps that Trainer looks for in a runtime, and its gang."""

from collections.abc import Iterator

from trainguard.edits import Edit, move
from trainguard.findings import Problem, at
from trainguard.resources.kinds import NODE, RUNTIMES, TRAIN_JOB
from trainguard.resources.runtimes import LAUNCHER, STEP_CONTAINERS, STEP_LABEL, TRAINER, Runtime
from trainguard.resources.trainjobs import TrainJob
from trainguard.rules.registry import DENY, TRAINER_RUNTIMES, WARN, Symptom, rule
from trainguard.rules.wording import misspelling_of
from trainguard.text import quote, suggest
from trainguard.workloads.trainer import FLUX_INSTALLER
from trainguard.workloads.trainjobs import ResolvedTrainJob

_SUPPORT_LABEL = "trainer.kubeflow.org/support"


def trainer_label_fix(runtime: Runtime) -> str:
    if any(STEP_LABEL in step.template.metadata.labels for step in runtime.steps):
        return "move it from the pod's template up to the Job's"
    return "add it to a Job's template.metadata"


@rule("step-replicas", DENY, *RUNTIMES)
def step_replicas(runtime: Runtime) -> Iterator[Problem]:
    """A labelled replicatedJob has `replicas` other than 1, or any has fewer than 0.

    Trainer forces a labelled one to 1. The number of nodes comes from `numNodes`.

    Fix: Remove `replicas`, and set `mlPolicy.numNodes`.
    """
    for step in runtime.steps:
        replicas = step.written.replicas
        if step.required_container and replicas != 1:
            message = f"the {step.label} step always has 1 replica, so {replicas} is ignored or refused; remove it"
            yield Problem(step.at("replicas"), message + (" and set numNodes" if step.label == TRAINER else ""))
        elif replicas < 0:
            yield Problem(step.at("replicas"), f"a JobSet cannot have {replicas} replicas; set 0 or more")


@rule("trainer-step-missing", WARN, *RUNTIMES)
def trainer_step_missing(runtime: Runtime) -> Iterator[Problem]:
    """No replicatedJob has the label `trainer.kubeflow.org/trainjob-ancestor-step: trainer`.

    Every TrainJob's `spec.trainer` is ignored. An MPI runtime gets its counts without the label, so there only a
    misplaced one is told.

    Fix: Put the label in the replicatedJob's `template.metadata`, not in the pod's.
    """
    if runtime.trainer_step is None and (runtime.framework != "mpi" or _moving_label_up(runtime)):
        message = "no job has the label trainjob-ancestor-step: trainer, so spec.trainer is ignored"
        place = runtime.jobset_at("replicatedJobs")
        meant = (step for step in runtime.steps if misspelling_of(step.label or "", [TRAINER]))
        extent = next((step.path for step in meant), (*place.path, TRAINER))
        yield Problem(place, f"{message}; {trainer_label_fix(runtime)}", fix=_moving_label_up(runtime), extent=extent)


def _moving_label_up(runtime: Runtime) -> tuple[Edit, ...]:
    meant = [s for s in runtime.steps if s.label is None and s.template.metadata.labels.get(STEP_LABEL) == TRAINER]
    if len(meant) != 1:
        return ()
    label = ("metadata", "labels", STEP_LABEL)
    return (move(meant[0].template_at(*label).path, meant[0].at("template", *label).path),)


@rule("step-label-unknown", WARN, *RUNTIMES, supersedes=("trainer-step-missing",))
def step_label_unknown(runtime: Runtime) -> Iterator[Problem]:
    """The step label has a value that Trainer does not know. It is case-sensitive.

    TrainJobs' settings do not reach the step.

    Fix: Use `trainer`, `dataset-initializer` or `model-initializer`.
    """
    for step in runtime.steps:
        if step.label is not None and step.label not in STEP_CONTAINERS:
            message = f"Trainer ignores the ancestor-step {quote(step.label)}; {suggest(step.label, STEP_CONTAINERS)}"
            place = step.at("template", "metadata", "labels", STEP_LABEL)
            meant = misspelling_of(step.label, STEP_CONTAINERS)
            yield Problem(place, message, fix=(Edit(place.path, meant),) if meant else ())


@rule("trainer-step-twice", WARN, *RUNTIMES)
def trainer_step_twice(runtime: Runtime) -> Iterator[Problem]:
    """Several replicatedJobs are labelled `trainer`.

    Only the first gets `numNodes` and the framework's variables, and all get the TrainJob's command. An MPI
    runtime may label both its launcher and its workers, so that a TrainJob's image reaches them all.

    Fix: Keep the label on one.
    """
    for step in runtime.steps:
        is_mpi_pair = runtime.framework == "mpi" and step.name in (NODE, LAUNCHER)
        if step.label == TRAINER and step is not runtime.trainer_step and not is_mpi_pair:
            result = "only the first gets numNodes and the PET_* or like variables"
            yield Problem(step.at("template", "metadata"), f"two jobs are labelled trainer, so {result}; keep one")


@rule("num-nodes", DENY, *RUNTIMES, TRAIN_JOB)
def num_nodes(subject: Runtime | TrainJob) -> Iterator[Problem]:
    """`numNodes` is below 1.

    The Job is refused with a negative count. With 0 nothing trains, which only warns. So does a runtime's count, which
    a TrainJob can replace.

    Fix: Set 1 or more. To hold a TrainJob back, use `suspend`.
    """
    if isinstance(subject, TrainJob):
        nodes, place = subject.trainer.num_nodes, at("spec", "trainer", "numNodes")
    else:
        policy = subject.spec.ml_policy
        nodes, place = policy.num_nodes if policy else None, at("spec", "mlPolicy", "numNodes")
    if nodes is not None and nodes < 1:
        may_run = nodes == 0 or isinstance(subject, Runtime)
        yield Problem(place, f"nothing trains on {nodes} nodes; set 1 or more", only_warns=may_run)


@rule("env-injection-target", DENY, *TRAINER_RUNTIMES)
def env_injection_target(runtime: Runtime) -> Iterator[Problem]:
    """`mlPolicy.torch.envInjection` names a job or container that the runtime does not have.

    Trainer refuses every TrainJob that uses the runtime.

    Fix: Correct the name.
    """
    targets = runtime.framework_policy.env_injection.targets
    present = {(step.name, container.name) for step, container in runtime.containers} if targets else set()
    for i, target in enumerate(targets):
        for name in target.container_names:
            if (target.job_name, name) not in present:
                message = f"envInjection names container {quote(name)} of {quote(target.job_name)}, which is absent"
                place = at("spec", "mlPolicy", "torch", "envInjection", "targets", i)
                yield Problem(place, f"{message}, so TrainJobs are refused; correct the name")


@rule("flux-installer-reserved", DENY, *TRAINER_RUNTIMES, supersedes=("container-name-invalid",))
def flux_installer_reserved(runtime: Runtime) -> Iterator[Problem]:
    """A Flux runtime has an init container named `flux-installer`.

    Trainer adds its own of that name, and refuses the TrainJob.

    Fix: Rename it.
    """
    if runtime.framework == "flux" and (step := runtime.steps_by_name.get(NODE)):
        for container in step.pod.init_containers:
            if container.name == FLUX_INSTALLER:
                message = f"Trainer adds its own {FLUX_INSTALLER}, so TrainJobs are refused; rename this one"
                yield Problem(step.container_at(container, "name"), message)


@rule("runtime-jobset-ttl", WARN, *TRAINER_RUNTIMES)
def runtime_jobset_ttl(runtime: Runtime) -> Iterator[Problem]:
    """A runtime's JobSet has `ttlSecondsAfterFinished`.

    Once the JobSet is deleted, Trainer makes it again, so the training reruns for ever. Trainer 2.1 does so after a
    success, and every release up to 2.3.0 after a failure.

    Fix: Remove the field, and delete finished TrainJobs instead.
    """
    if runtime.jobset_spec.ttl_seconds_after_finished is not None:
        place = runtime.jobset_at("ttlSecondsAfterFinished")
        message = "Trainer remakes a JobSet that ttlSecondsAfterFinished deletes, so the training reruns; remove it"
        yield Problem(place, message, fix=(Edit(place.path),))


@rule("runtime-deprecated", WARN, *TRAINER_RUNTIMES)
def runtime_deprecated(subject: Runtime) -> Iterator[Problem]:
    """The runtime has the label `trainer.kubeflow.org/support: deprecated`.

    A later Trainer release will remove it.

    Fix: Move to a supported runtime.
    """
    runtime, place = subject, at("metadata", "labels", _SUPPORT_LABEL)
    if isinstance(subject, ResolvedTrainJob):
        runtime, place = subject.runtime, at("spec", "runtimeRef")
    if runtime.metadata.labels.get(_SUPPORT_LABEL) == "deprecated":
        yield Problem(place, f"the runtime {quote(runtime.name)} is deprecated and will be removed; use another")


_VOLCANO_QUEUE = "scheduling.volcano.sh/queue-name"


@rule("gang-with-depends-on", WARN, *TRAINER_RUNTIMES, symptom=Symptom.PODS_PENDING)
def gang_with_depends_on(runtime: Runtime) -> Iterator[Problem]:
    """A runtime has a `podGroupPolicy` and steps that wait for each other.

    The gang counts the pods of all steps, but later steps have none until earlier ones have run. If a gang
    scheduler places these pods, nothing is scheduled.

    Fix: Remove `dependsOn`, or the `podGroupPolicy`.
    """
    gang = runtime.spec.pod_group_policy
    if not (gang.coscheduling or gang.volcano):
        return
    result = "holds back pods that the gang waits for, so none is scheduled; remove it or podGroupPolicy"
    if step := next((step for step in runtime.steps if step.written.depends_on), None):
        yield Problem(step.at("dependsOn"), f"dependsOn {result}")
    elif runtime.jobset_spec.startup_policy.startup_policy_order == "InOrder" and len(runtime.steps) > 1:
        yield Problem(runtime.jobset_at("startupPolicy"), f"InOrder {result}")


@rule("volcano-queue-empty", DENY, ResolvedTrainJob)
def volcano_queue_empty(resolved: ResolvedTrainJob) -> Iterator[Problem]:
    """Under a Volcano `podGroupPolicy`, the annotation that names the queue is empty.

    Trainer refuses the TrainJob.

    Fix: Name a queue, or remove the annotation.
    """
    if not resolved.spec.pod_group_policy.volcano:
        return
    patches = [patch.training_runtime_spec for patch in resolved.job.spec.runtime_patches]
    queues = [spec.template.metadata.annotation(_VOLCANO_QUEUE) for spec in (resolved.spec, *patches)]
    queues.append(resolved.job.spec.annotations.get(_VOLCANO_QUEUE))
    if next((queue for queue in reversed(queues) if queue is not None), None) == "":
        message = f"the annotation {_VOLCANO_QUEUE} is empty, so Trainer refuses the job; name a queue"
        yield Problem(at("spec"), message)
