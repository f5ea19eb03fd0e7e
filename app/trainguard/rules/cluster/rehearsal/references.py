"""The account and classes that a pod names. Each may be created after the job, so these only warn."""

from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.resources.cluster.pods import built_pods
from trainguard.resources.cluster.rehearsals import Refuser
from trainguard.resources.workloads import Workload
from trainguard.rules.cluster.rehearsal.telling import is_told, refusals_by, rehearsal_rule, relayed
from trainguard.rules.registry import WARN
from trainguard.text import quote


@rehearsal_rule("service-account-missing", WARN)
def service_account_missing(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """In a rehearsal, a pod names a ServiceAccount that its namespace does not have.

    The job has no pods until the account exists. An MPIJob v1 launcher's is made by its controller.

    Fix: Create the ServiceAccount, or correct its name.
    """
    for pods, refusal in refusals_by(Refuser.SERVICE_ACCOUNT, workload, context):
        field = "serviceAccountName" if pods.spec.service_account_name else "serviceAccount"
        if not is_told(workload, pods, ("spec", field), context, denies=False):
            yield Problem(pods.spec_at(field), _missing("ServiceAccount", refusal.name))


@rehearsal_rule("priority-class-unusable", WARN)
def priority_class_unusable(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """In a rehearsal, a pod names a PriorityClass that does not exist, or sets a priority other than its class's.

    The job has no pods until the class exists and agrees.

    Fix: Name one that `kubectl get priorityclasses` lists, and remove `priority` and `preemptionPolicy`.
    """
    for pods, refusal in refusals_by(Refuser.PRIORITY_CLASS, workload, context):
        if refusal.name:
            yield Problem(pods.spec_at("priorityClassName"), _missing("PriorityClass", refusal.name))
        else:
            field = "preemptionPolicy" if "PreemptionPolicy" in refusal.text else "priority"
            message = "this differs from the PriorityClass's, so the pod is refused; set priorityClassName instead"
            yield Problem(pods.spec_at(field), message)


@rehearsal_rule("runtime-class-unusable", WARN)
def runtime_class_unusable(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """In a rehearsal, a pod names a RuntimeClass that does not exist, or contradicts its class.

    The job has no pods until the class exists and agrees.

    Fix: Name one that `kubectl get runtimeclasses` lists, and leave its `overhead` and node selector to it.
    """
    for pods, refusal in refusals_by(Refuser.RUNTIME_CLASS, workload, context):
        if refusal.name:
            yield Problem(pods.spec_at("runtimeClassName"), _missing("RuntimeClass", refusal.name))
        elif refusal.text.startswith("conflict: "):
            message = f"the pod is refused for a {relayed(refusal.text)}; remove that key"
            yield Problem(pods.spec_at("nodeSelector"), message)
        elif "overhead" in built_pods(workload, context)[pods].pod["spec"]:
            yield Problem(
                pods.spec_at("overhead"), "only a RuntimeClass may set this, so the pod is refused; remove it"
            )


def _missing(kind: str, name: str) -> str:
    return f"there is no {kind} {quote(name)}, so the pod is refused; create it, or correct this"
