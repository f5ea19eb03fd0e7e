"""Pod Security, a team's own rules about pods, and the account and classes that a pod names."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from trainguard.context import Context
from trainguard.edits import FieldPath
from trainguard.findings import Problem
from trainguard.kube.views import field_at
from trainguard.queries.dry_run import Rehearsal, RejectedBy
from trainguard.rules.dry_run.refusals import (
    CONTAINER_LISTS,
    place_in,
    problem_of,
    rehearsal_rule,
    relayed,
)
from trainguard.rules.registry import DENY, WARN
from trainguard.text import listing, quote
from trainguard.workloads.base import PodSet
from trainguard.workloads.training_operator import KUBECTL_DELIVERY

# `name (detail), name (detail)`
_VIOLATION = re.compile(r"([^(),]+) \((.*?)\)(?:, |$)", re.DOTALL)
_SUBJECTS = re.compile(r'\b(container|volume)s? ((?:"[^"]*"(?:, )?)+)')
_SETTING = re.compile(r"securityContext\.(\w+)")
_HOST_NAMESPACE = re.compile(r"(host[A-Z]\w+)=true")
_URL = re.compile(r"\bhttps?://[^\s\"']+")
# Kueue gives the pods selectors, tolerations and labels before any is made, so a refusal about these may not last.
_ADDED_BY_A_QUEUE = re.compile(r"select|\bnode|pool|zone|tolerat|taint|affinit|kueue|queue", re.IGNORECASE)


class Violation(NamedTuple):
    name: str
    detail: str

    def subjects(self, noun: str) -> list[str]:
        """The names of the containers, or of the volumes, that it is about."""
        lists = (names for found, names in _SUBJECTS.findall(self.detail) if found == noun)
        return [name for names in lists for name in re.findall(r'"([^"]*)"', names)]


def violations(text: str) -> list[Violation]:
    return [Violation(*parts) for parts in _VIOLATION.findall(text)] or [Violation("its checks", text)]


@rehearsal_rule("pod-security", DENY)
def pod_security(pods: PodSet, rehearsal: Rehearsal) -> Iterator[Problem]:
    """In a rehearsal, a pod breaks the Pod Security level that its namespace enforces.

    The job sits with no pods. Containers that a controller or webhook adds count too; `init-pytorch` only warns,
    since it can be replaced. If the operator's own user is exempt from Pod Security, lower this rule.

    Fix: Change the setting that the message names, or use a namespace whose level allows it.
    """
    for refusal in rehearsal.refusals_by(RejectedBy.POD_SECURITY):
        level = f"Pod Security {quote(refusal.name)}"
        if refusal.is_inferred:
            yield problem_of(pods, refusal, pods.spec_at(), f"{level} refuses the pod", "change the pod")
            continue
        own = {container.name for container in pods.containers}
        added: dict[str, None] = {}
        for violation in violations(refusal.text):
            names = violation.subjects("container")
            is_for_the_pod = violation.detail.startswith("pod ")
            if not is_for_the_pod:
                added |= dict.fromkeys(name for name in names if name not in own)
            if is_for_the_pod or not names or own.intersection(names):
                fault = f"{level} refuses the pod: {relayed(f'{violation.name} ({violation.detail})')}"
                place = place_in(pods, _path_of(violation, pods))
                yield Problem(place, f"{fault}; change that, or use a namespace that allows it")
        if added:
            yield Problem(pods.spec_at(), _about_added(level, pods, list(added)))


def _about_added(level: str, pods: PodSet, names: list[str]) -> str:
    fault = f"{level} refuses the pod for the container {listing(names)}"
    if not {container.name for container in pods.pod.init_containers} & set(names):
        return f"{fault}, which a webhook injects; opt the pod out of that, or use a namespace that allows it"
    instead = "use MPIJob v2beta1, or " if KUBECTL_DELIVERY in names else "use "
    return f"{fault}, which the controller adds; {instead}a namespace that allows it"


def _path_of(violation: Violation, pods: PodSet) -> FieldPath:
    if host := _HOST_NAMESPACE.match(violation.detail):
        return ("spec", host[1])
    if volume := _first_named(pods, ("volumes",), violation.subjects("volume")):
        return volume
    setting = _SETTING.search(violation.detail)
    field: FieldPath = ("securityContext", setting[1]) if setting else ("securityContext",)
    container = _first_named(pods, CONTAINER_LISTS, violation.subjects("container"))
    if container is None or violation.detail.startswith("pod "):
        return ("spec", *field) if setting or field_at(pods.template, ("spec", *field)) else ("spec",)
    if violation.name == "hostPort":
        return (*container, "ports")
    return (*container, *field) if setting else container


def _first_named(pods: PodSet, fields: tuple[str, ...], names: list[str]) -> FieldPath | None:
    wanted = set(names)
    for field in fields:
        for position, entry in enumerate(field_at(pods.template, ("spec", field)) or ()):
            if entry.name in wanted:
                return ("spec", field, position)
    return None


@rehearsal_rule("pod-policy", WARN)
def pod_policy(pods: PodSet, rehearsal: Rehearsal, context: Context[Any]) -> Iterator[Problem]:
    """In a rehearsal, a ValidatingAdmissionPolicy refuses a pod.

    The job sits with no pods, unless the policy goes by who creates them. If none of yours does, raise this rule to
    `deny`. It never denies a queued job, and says nothing of the selectors and tolerations that Kueue may yet add.

    Fix: Do as the policy's message says.
    """
    return _refused_by(RejectedBy.POLICY, "policy", pods, rehearsal, context)


@rehearsal_rule("pod-webhook", WARN)
def pod_webhook(pods: PodSet, rehearsal: Rehearsal, context: Context[Any]) -> Iterator[Problem]:
    """In a rehearsal, another admission webhook refuses a pod: Kyverno or Gatekeeper, say.

    The job sits with no pods, unless the webhook goes by who creates them. If none of yours does, raise this rule to
    `deny`.

    Fix: Do as the webhook's message says.
    """
    return _refused_by(RejectedBy.WEBHOOK, "webhook", pods, rehearsal, context)


def _refused_by(
    by: RejectedBy, noun: str, pods: PodSet, rehearsal: Rehearsal, context: Context[Any]
) -> Iterator[Problem]:
    for refusal in rehearsal.refusals_by(by):
        is_queued, text = context.workload.is_queued, relayed(refusal.text)
        if not (is_queued and _ADDED_BY_A_QUEUE.search(text)):
            who = f"{noun} {quote(relayed(refusal.name))} refuses the pod"
            problem = problem_of(pods, refusal, pods.template_at(), f"{who}: {text}", "change the pod", who)
            yield problem._replace(only_warns=is_queued)


@rehearsal_rule("pod-refused", WARN)
def pod_refused(pods: PodSet, rehearsal: Rehearsal, context: Context[Any]) -> Iterator[Problem]:
    """In a rehearsal, a pod is refused by something that Trainguard does not know.

    The controller may be allowed what the rehearsal is not, as under OpenShift's security context constraints, so
    this never denies.

    Fix: Do as the message says, or ask your platform team.
    """
    for refusal in rehearsal.refusals_by(RejectedBy.UNKNOWN):
        fault = "a dry run of the pod was refused"
        message = f"{fault}: {relayed(_URL.sub('<address>', refusal.text))}; ask your platform team"
        yield Problem(pods.template_at(), message, only_warns=True, redacted=fault)


@rehearsal_rule("service-account-missing", WARN, is_fallback=True)
def service_account_missing(pods: PodSet, rehearsal: Rehearsal) -> Iterator[Problem]:
    """In a rehearsal, a pod names a ServiceAccount that its namespace does not have.

    The job has no pods until the account exists. An MPIJob v1 launcher's is made by its controller.

    Fix: Create the ServiceAccount, or correct its name.
    """
    for refusal in rehearsal.refusals_by(RejectedBy.SERVICE_ACCOUNT):
        field = "serviceAccountName" if pods.pod.service_account_name else "serviceAccount"
        yield Problem(pods.spec_at(field), _missing("ServiceAccount", refusal.name))


@rehearsal_rule("priority-class-unusable", WARN)
def priority_class_unusable(pods: PodSet, rehearsal: Rehearsal) -> Iterator[Problem]:
    """In a rehearsal, a pod names a PriorityClass that does not exist, or sets a priority other than its class's.

    The job has no pods until the class exists and agrees.

    Fix: Name one that `kubectl get priorityclasses` lists, and remove `priority` and `preemptionPolicy`.
    """
    for refusal in rehearsal.refusals_by(RejectedBy.PRIORITY_CLASS):
        if refusal.name:
            yield Problem(pods.spec_at("priorityClassName"), _missing("PriorityClass", refusal.name))
        else:
            field = "preemptionPolicy" if "PreemptionPolicy" in refusal.text else "priority"
            message = "this differs from the PriorityClass's, so the pod is refused; set priorityClassName instead"
            yield Problem(pods.spec_at(field), message)


@rehearsal_rule("runtime-class-unusable", WARN)
def runtime_class_unusable(pods: PodSet, rehearsal: Rehearsal) -> Iterator[Problem]:
    """In a rehearsal, a pod names a RuntimeClass that does not exist, or contradicts its class.

    The job has no pods until the class exists and agrees.

    Fix: Name one that `kubectl get runtimeclasses` lists, and leave its `overhead` and node selector to it.
    """
    for refusal in rehearsal.refusals_by(RejectedBy.RUNTIME_CLASS):
        if refusal.name:
            yield Problem(pods.spec_at("runtimeClassName"), _missing("RuntimeClass", refusal.name))
        elif refusal.text.startswith("conflict: "):
            message = f"the pod is refused for a {relayed(refusal.text)}; remove that key"
            yield Problem(pods.spec_at("nodeSelector"), message)
        elif pods.pod.overhead:
            yield Problem(
                pods.spec_at("overhead"), "only a RuntimeClass may set this, so the pod is refused; remove it"
            )


def _missing(kind: str, name: str) -> str:
    return f"there is no {kind} {quote(name)}, so the pod is refused; create it, or correct this"
