"""The only two changes that Trainguard makes. Each further one would fight `kubectl apply`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.kube.requests import reserved_gpus
from trainguard.policy import Policy
from trainguard.resources.job_spec import RUN_POLICY, TerminationPolicy
from trainguard.resources.jobs import (
    DEFAULT_CHIEF,
    REMOVED_ROLES,
    Job,
    Role,
    harm_without,
    removed_keys,
    returned_roles,
    zero_roles,
)
from trainguard.resources.kinds import JOBS, TRAIN_JOB, WORKER, Kind
from trainguard.resources.trainjobs import TrainJob
from trainguard.text import counted, plain, quote

ANNOTATIONS = ("metadata", "annotations")


class Mutation(NamedTuple):
    id: str
    kinds: tuple[Kind, ...]
    edit: Callable[[Any, Context[Any]], Iterable[Edit]]


# Kueue ends a job whose roles differ from those of its prebuilt Workload. From 0.18 this is an annotation.
_PREBUILT_WORKLOAD = "kueue.x-k8s.io/prebuilt-workload-name"


def strip_zero_replicas(job: Job, context: Context[Job]) -> Iterator[Edit]:
    """Removes a role with `replicas: 0` wherever the rest of the job runs and can end.

    The controller creates and deletes pod 0 of such a role for as long as the job lives, or marks the job
    Succeeded before anything has run. Each removal draws a warning, and the roles are listed in the annotation
    `trainguard/removed-roles`. On an update, only roles that the stored job lacks are removed: those with 0
    replicas, and listed ones that come back with no count, as Helm 3 sends them. A job with a prebuilt Kueue
    Workload, and a TFJob that Flyte owns, keep their roles.

    Fix: Leave unused roles out of the manifest.
    """
    old = context.old
    zeros, returned = zero_roles(job), returned_roles(job, old)
    if not (zeros or returned):
        return
    removed: set[Role] = set()
    if not _are_roles_read_back(job):
        if old is None:
            removed = {role for role, harm in zeros.items() if not harm}
        else:
            countless = [role for role in returned if role.written.replicas is None]
            rest = job.without([*zeros, *countless])
            removed = _reapplied(job, old, {role: harm_without(role, rest) for role in (*zeros, *countless)})

    # Last first, because removing an entry of a legacy list shifts those after it.
    for role in reversed(job.roles):
        if role in removed:
            why = "has 0 replicas; leave it out" if role in zeros else "came back with no count; set one to run it"
            yield Edit(role.path, changes_behaviour=True, notice=f"the role {quote(role.key)}, which {why}")

    is_back = {plain(role.key) for role in returned if role not in removed}
    if removed or is_back:
        earlier = [key for key in (removed_keys(old) if old else ()) if key not in is_back]
        now = [plain(role.key) for role in job.roles if role in removed]
        listed = ",".join([*earlier, *(Counter(now) - Counter(earlier)).elements()]) or None
        if listed != job.metadata.annotation(REMOVED_ROLES):
            yield Edit((*ANNOTATIONS, REMOVED_ROLES), listed)


def _are_roles_read_back(job: Job) -> bool:
    metadata = job.metadata
    return job.is_flytes or _PREBUILT_WORKLOAD in metadata.labels or bool(metadata.annotation(_PREBUILT_WORKLOAD))


def _reapplied(job: Job, old: Job, harms: dict[Role, str | None]) -> set[Role]:
    """Those of the roles that the stored job lacks. Removing one that it has would lose a live template."""
    surplus = Counter(role.name for role in job.roles) - Counter(role.name for role in old.roles)
    removed = set()
    for role, harm in harms.items():
        if surplus[role.name] > 0 and (not harm or harm == harm_without(role, old)):
            surplus[role.name] -= 1
            removed.add(role)
    return removed


STRIP_ZERO_REPLICAS = Mutation("strip-zero-replicas", JOBS, strip_zero_replicas)


TERMINATION_POLICY = "trainguard/termination-policy"
_LEGACY_DEFAULT = TerminationPolicy(DEFAULT_CHIEF)
_CLEAN_POD_POLICY = "cleanPodPolicy"
_DEADLINE = "activeDeadlineSeconds"


def default_termination_policy(job: Job | TrainJob, context: Context[Any]) -> Iterator[Edit]:
    """Completes the termination policy, and never replaces a value that the job sets.

    A legacy job gets `spec.terminationPolicy`. No later kind has that field, so there the annotation
    `trainguard/termination-policy` records what ends the job, and `runPolicy` gets `cleanPodPolicy` and any
    configured limits. A new TrainJob gets the configured deadline. An update gains no default: one that was
    dropped is only put back. The default `cleanPodPolicy` is None, which deletes nothing, so a job with a role that
    never exits and no TTL draws a warning.

    Fix: Set the fields yourself to choose other values.
    """
    old, policy = context.old, context.policy
    if isinstance(job, TrainJob):
        # The field is immutable, so writing it in an update would fail that update.
        if old is None and job.spec.active_deadline_seconds is None and _DEADLINE in policy.run_policy:
            yield Edit(("spec", _DEADLINE), policy.run_policy[_DEADLINE], changes_behaviour=True)
    elif job.kind.legacy:
        had_default = old is None or old.spec.termination_policy == _LEGACY_DEFAULT
        if job.spec.termination_policy is None and had_default:
            yield Edit(("spec", "terminationPolicy"), msgspec.to_builtins(_LEGACY_DEFAULT))
    else:
        yield from _record(job, old)
        yield from _clean_pod_policy(job, old, policy)
        yield from _configured_limits(job, old, policy)


def _record(job: Job, old: Job | None) -> Iterator[Edit]:
    if old is None or old.metadata.annotation(TERMINATION_POLICY) is not None:
        record = msgspec.json.encode(job.ending.as_policy()).decode() if job.ending else None
        if record != job.metadata.annotation(TERMINATION_POLICY):
            yield Edit((*ANNOTATIONS, TERMINATION_POLICY), record)


def _clean_pod_policy(job: Job, old: Job | None, policy: Policy) -> Iterator[Edit]:
    if job.clean_pod_policy is not None:
        return
    value = policy.run_policy.get(_CLEAN_POD_POLICY, "None")
    if value == "auto":
        value = _automatic_clean_up(job)
    # Where both fields exist runPolicy wins, so a default there would override what the user sets later.
    parent = ("spec",) if _CLEAN_POD_POLICY in job.kind.spec_fields else RUN_POLICY
    if old is None:
        has_ttl = (
            job.run_policy.ttl_seconds_after_finished is not None or "ttlSecondsAfterFinished" in policy.run_policy
        )
        notice = _what_stays_held(job) if value == "None" and not has_ttl else ""
        yield Edit((*parent, _CLEAN_POD_POLICY), value, changes_behaviour=value != "None", notice=notice)
    elif old.clean_pod_policy == value:
        parent = parent if old.run_policy.clean_pod_policy is None else RUN_POLICY
        yield Edit((*parent, _CLEAN_POD_POLICY), value, changes_behaviour=value != "None")


def _automatic_clean_up(job: Job) -> str:
    """Running frees what roles that never exit would hold, but also deletes every pod that is still at work."""
    is_idle = any(map(job.count, job.kind.never_exit))
    return "Running" if is_idle and not _ends_with_pods_at_work(job) else "None"


def _ends_with_pods_at_work(job: Job) -> bool:
    ending = job.ending
    ends_with_first = (
        ending is not None and ending.role.name == WORKER and ending.quorum == "chief" and ending.role.count > 1
    )
    return ends_with_first or any(map(job.count, job.kind.outlive_job))


def _what_stays_held(job: Job) -> str:
    for name in filter(job.count, job.kind.never_exit):
        count = job.count(name)
        gpus = count * reserved_gpus(job.known_roles[name].pod)
        held = counted(count, f"{name} pod") + (f" holding {counted(gpus, 'GPU')}" if gpus else "")
        # Running would also delete those.
        fix = "" if _ends_with_pods_at_work(job) else ", or cleanPodPolicy: Running"
        return f"{held} will outlive the job; set runPolicy.ttlSecondsAfterFinished{fix}"
    return ""


def _configured_limits(job: Job, old: Job | None, policy: Policy) -> Iterator[Edit]:
    for name, default in policy.run_policy.items():
        is_unset = name != _CLEAN_POD_POLICY and job.run_policy.termination_fields()[name] is None
        if is_unset and (old is None or old.run_policy.termination_fields()[name] == default):
            yield Edit((*RUN_POLICY, name), default, changes_behaviour=True)


DEFAULT_TERMINATION_POLICY = Mutation("default-termination-policy", (*JOBS, TRAIN_JOB), default_termination_policy)


# In this order, because removing a role can change what ends the job.
MUTATIONS = (STRIP_ZERO_REPLICAS, DEFAULT_TERMINATION_POLICY)
