"""What a mutation is, and how its edits become a JSON Patch."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from trainguard.findings import FieldPath
from trainguard.policy import Policy
from trainguard.resources.jobs import Job, Role

ANNOTATIONS = ("metadata", "annotations")
RUN_POLICY = ("spec", "runPolicy")


class Edit(NamedTuple):
    path: FieldPath
    # None removes the field.
    value: object = None
    removed_role: Role | None = None
    # False for a record, or for a default that only spells out the controller's own.
    changes_behaviour: bool = False


class Mutation(NamedTuple):
    id: str
    edit: Callable[[Job, Policy], Iterable[Edit]]


def json_patch(job: Job, edits: Sequence[Edit]) -> list[dict[str, Any]]:
    """Operations that touch only what they change, so that unknown fields survive."""
    parents = {
        ("metadata",): job.has_metadata,
        ANNOTATIONS: job.metadata.annotations is not None,
        RUN_POLICY: job.spec.run_policy is not None,
    }
    missing: set[FieldPath] = {path for path, exists in parents.items() if not exists}
    operations: list[dict[str, Any]] = []
    for edit in edits:
        if edit.value is None:
            operations.append({"op": "remove", "path": _pointer(edit.path)})
            continue
        path, value = edit.path, edit.value
        # An `add` below a missing parent fails the user's request, so it carries the parent with it.
        while path[:-1] in missing:
            path, value = path[:-1], {path[-1]: value}
            missing.remove(path)
        operations.append({"op": "add", "path": _pointer(path), "value": value})
    return operations


def _pointer(path: FieldPath) -> str:
    return "".join([f"/{str(part).replace('~', '~0').replace('/', '~1')}" for part in path])
