"""Pod Security admission."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from trainguard.context import Context
from trainguard.edits import FieldPath, value_at
from trainguard.findings import Problem
from trainguard.resources.cluster.pods import BuiltPod, built_pods
from trainguard.resources.cluster.pods.drafts import entries
from trainguard.resources.cluster.pods.operator import KUBECTL_DELIVERY
from trainguard.resources.cluster.rehearsals import Refuser
from trainguard.resources.workloads import Workload
from trainguard.rules.cluster.rehearsal.telling import (
    CONTAINER_LISTS,
    place_in,
    problem_of,
    refusals_by,
    rehearsal_rule,
    relayed,
)
from trainguard.rules.registry import DENY
from trainguard.text import listing, quote

# `name (detail), name (detail)`
_VIOLATION = re.compile(r"([^(),]+) \((.*?)\)(?:, |$)", re.DOTALL)
_SUBJECTS = re.compile(r'\b(container|volume)s? ((?:"[^"]*"(?:, )?)+)')
_SETTING = re.compile(r"securityContext\.(\w+)")
_HOST_NAMESPACE = re.compile(r"(host[A-Z]\w+)=true")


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
def pod_security(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """In a rehearsal, a pod breaks the Pod Security level that its namespace enforces.

    The job sits with no pods. Containers that a controller or webhook adds count too; `init-pytorch` only warns,
    since it can be replaced. If the operator's own user is exempt from Pod Security, lower this rule.

    Fix: Change the setting that the message names, or use a namespace whose level allows it.
    """
    for pods, refusal in refusals_by(Refuser.POD_SECURITY, workload, context):
        level, built = f"Pod Security {quote(refusal.name)}", built_pods(workload, context)[pods]
        if not refusal.is_certain:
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
                place = place_in(pods, _path_of(violation, built))
                yield Problem(place, f"{fault}; change that, or use a namespace that allows it")
        if added:
            yield Problem(pods.spec_at(), _about_added(level, built, list(added)))


def _about_added(level: str, built: BuiltPod, names: list[str]) -> str:
    fault = f"{level} refuses the pod for the container {listing(names)}"
    if not {container.get("name") for container in entries(built.pod["spec"].get("initContainers"))} & set(names):
        return f"{fault}, which a webhook injects; opt the pod out of that, or use a namespace that allows it"
    instead = "use MPIJob v2beta1, or " if KUBECTL_DELIVERY in names else "use "
    return f"{fault}, which the controller adds; {instead}a namespace that allows it"


def _path_of(violation: Violation, built: BuiltPod) -> FieldPath:
    if host := _HOST_NAMESPACE.match(violation.detail):
        return ("spec", host[1])
    if volume := _first_named(built, ("volumes",), violation.subjects("volume")):
        return volume
    setting = _SETTING.search(violation.detail)
    field: FieldPath = ("securityContext", setting[1]) if setting else ("securityContext",)
    container = _first_named(built, CONTAINER_LISTS, violation.subjects("container"))
    if container is None or violation.detail.startswith("pod "):
        return ("spec", *field) if setting or value_at(built.template, ("spec", *field)) else ("spec",)
    if violation.name == "hostPort":
        return (*container, "ports")
    return (*container, *field) if setting else container


def _first_named(built: BuiltPod, fields: tuple[str, ...], names: list[str]) -> FieldPath | None:
    wanted = set(names)
    for field in fields:
        for position, entry in enumerate(entries(value_at(built.template, ("spec", field)))):
            if entry.get("name") in wanted:
                return ("spec", field, position)
    return None
