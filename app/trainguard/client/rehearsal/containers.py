"""Telling which container the API server means. It counts them after webhooks have injected their own."""

import re
from collections.abc import Iterable, Mapping
from copy import deepcopy

from trainguard.client.api import entries
from trainguard.edits import FieldPath, value_at
from trainguard.kube.pods import Raw
from trainguard.queries.dry_run import StatusCause

# From a container's place in the mutated pod to its place in the one that was sent.
Positions = Mapping[FieldPath, FieldPath]

_LISTS = ("containers", "initContainers")
_MARK = re.compile(r'"trainguard-(containers|initContainers)-([0-9]+)"')


def is_about_a_container(remark: StatusCause) -> bool:
    return len(remark.path) > 2 and remark.path[0] == "spec" and remark.path[1] in _LISTS


def positions_by_name(sent: Raw, stored: Raw) -> Positions:
    own = {str(container.get("name")): path for path, container in _containers(sent)}
    return {path: own[name] for path, container in _containers(stored) if (name := container.get("name")) in own}


def marked(pod: Raw) -> Raw:
    """A refusal does not return the pod. This copy has a fault in each container, whose value says which it is."""
    copy = deepcopy(pod)
    for (_, field, position), container in _containers(copy):
        container["terminationMessagePolicy"] = f"trainguard-{field}-{position}"
    return copy


def positions_by_mark(causes: Iterable[StatusCause]) -> Positions:
    marks = ((cause.path[:3], _MARK.search(cause.text)) for cause in causes)
    return {path: ("spec", mark[1], int(mark[2])) for path, mark in marks if mark}


def as_sent(remark: StatusCause, positions: Positions) -> StatusCause:
    if not is_about_a_container(remark):
        return remark
    if not positions:
        return remark._replace(path=remark.path[:2])
    if own := positions.get(remark.path[:3]):
        return remark._replace(path=(*own, *remark.path[3:]))
    return remark._replace(is_injected=True)


def _containers(pod: Raw) -> list[tuple[FieldPath, Raw]]:
    lists = ((field, entries(value_at(pod, ("spec", field)))) for field in _LISTS)
    return [(("spec", field, i), container) for field, listed in lists for i, container in enumerate(listed)]
