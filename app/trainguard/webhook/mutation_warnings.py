"""Working out, in /validate, the warnings that /mutate gave for the same request.

Another replica may have given them, and the two reviews share no id. So the changes that draw a warning are undone,
and the mutations run again. The API server fills in managedFields before it calls any webhook, so a field that no
manager owns was written during admission.
"""

from typing import Any

import msgspec

from trainguard import engine
from trainguard.edits import FieldPath
from trainguard.policy import Policy
from trainguard.resources.kube.decoding import decode_untyped
from trainguard.resources.operator.jobs import Job
from trainguard.resources.operator.zero_roles import REMOVED_ROLES, removed_keys
from trainguard.resources.questions import Answers
from trainguard.resources.submissions import Submission, read_submission


def mutation_verdict(submission: Submission, policy: Policy, answers: Answers) -> engine.Verdict:
    # In audit mode nothing was changed.
    if engine.policy_in_force(submission, policy, answers).audit:
        return engine.mutate(submission, policy, answers).verdict
    as_sent = _as_sent(submission)
    return engine.mutate(as_sent, policy, answers).verdict if as_sent else engine.Verdict()


def _as_sent(submission: Submission) -> Submission | None:
    """None if no change was made that may draw a warning."""
    job, old = submission.new, submission.old
    if not isinstance(job, Job) or not job.roles or submission.wrong_types:
        return None
    removed_earlier = set(removed_keys(old)) if isinstance(old, Job) else set()
    removed = [key for key in removed_keys(job) if key not in removed_earlier]
    keeps_pods = old is None and job.clean_pod_policy == "None" and any(map(job.count, job.kind.never_exit))
    if not (removed or keeps_pods):
        return None

    value = decode_untyped(submission.source)
    spec = value["spec"]
    if removed and not _is_owned(value, ("metadata", "annotations", REMOVED_ROLES)):
        if job.kind.legacy:
            spec[job.kind.replica_field] += [{"tfReplicaType": key, "replicas": 0} for key in removed]
        else:
            spec[job.kind.replica_field] = {key: {"replicas": 0} for key in removed} | spec[job.kind.replica_field]
    for parent, path in ((spec, ("spec",)), (spec.get("runPolicy"), ("spec", "runPolicy"))):
        if keeps_pods and parent and not _is_owned(value, (*path, "cleanPodPolicy")):
            parent.pop("cleanPodPolicy", None)
    return read_submission(job.kind, msgspec.json.encode(value), namespace=submission.namespace)._replace(old=old)


def _is_owned(value: dict[str, Any], path: FieldPath) -> bool:
    for entry in (value.get("metadata") or {}).get("managedFields") or ():
        fields = entry.get("fieldsV1") or {}
        for name in path[:-1]:
            fields = fields.get(f"f:{name}", {})
        if f"f:{path[-1]}" in fields:
            return True
    return False
