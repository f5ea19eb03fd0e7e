"""Objects that cannot be read, and fields in the wrong place."""

from collections.abc import Iterator

from trainguard.edits import move
from trainguard.findings import Problem, at
from trainguard.resources.job_spec import RUN_POLICY
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import CURRENT_JOBS
from trainguard.resources.submissions import Unreadable
from trainguard.rules.registry import DENY, WARN, rule

WRONG_TYPE = "wrong-type"
OBJECT_TOO_LARGE = "object-too-large"


@rule(WRONG_TYPE, DENY, Unreadable, supersedes=("field-wrong-type",))
def wrong_type(unreadable: Unreadable) -> Iterator[Problem]:
    """A field that Trainguard reads has the wrong type, or a number is out of range.

    The schema refuses the object, or the controller cannot decode it. Where the right value is not plain, other
    rules wait until it is corrected, unless this one is lowered: then they judge the rest of the object.

    Fix: Correct the value. In YAML, quote strings that look like numbers or booleans.
    """
    for problem in unreadable.wrong_types:
        yield problem._replace(redacted="has the wrong type, or is out of range; correct it")


@rule(OBJECT_TOO_LARGE, DENY, Unreadable)
def object_too_large(unreadable: Unreadable) -> Iterator[Problem]:
    """The object has more than 1,000 roles, steps or patches, 60,000 containers or 750,000 values.

    It could not be checked without holding up other admissions. Since no other rule runs, `ignore` acts as `warn`.

    Fix: Use `replicas` for many pods, or split the job.
    """
    if unreadable.excess:
        yield Problem(at("spec"), unreadable.excess)


@rule("misplaced-field", WARN, *CURRENT_JOBS)
def misplaced_field(job: Job) -> Iterator[Problem]:
    """A termination setting is directly under `spec`, where this kind has no such field.

    kubectl refuses the manifest, and other clients drop the setting silently. The API server removes unknown
    fields before it calls a webhook, so this is seen only in files and through curl.

    Fix: Move the setting under `spec.runPolicy`. Remove `terminationPolicy`, which has no successor.
    """
    spec = job.spec
    for name, value in (
        ("terminationPolicy", spec.termination_policy),
        ("cleanPodPolicy", spec.clean_pod_policy),
        ("backoffLimit", spec.backoff_limit),
        ("activeDeadlineSeconds", spec.active_deadline_seconds),
        ("ttlSecondsAfterFinished", spec.ttl_seconds_after_finished),
        ("schedulingPolicy", spec.scheduling_policy),
        ("suspend", spec.suspend),
    ):
        if value is not None and name not in job.kind.spec_fields:
            fix = "remove it" if name == "terminationPolicy" else "move it under spec.runPolicy"
            message = f"{job.kind.name} has no such field, so kubectl refuses it and other clients drop it; {fix}"
            edits = () if name == "terminationPolicy" else (move(("spec", name), (*RUN_POLICY, name)),)
            yield Problem(at("spec", name), message, fix=edits)
