"""A change to an object. Mutations make them, and a finding may carry some as its fix."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

FieldPath = tuple[str | int, ...]


class Edit(NamedTuple):
    """Sets a field, making any missing parent. A list's length as the index appends to it."""

    path: FieldPath
    # None removes the field.
    value: object = None
    # Instead of `value`: the field that is moved or renamed to `path`.
    moved_from: FieldPath | None = None
    # For a mutation. False for a record, or for a default that only spells out the controller's own.
    changes_behaviour: bool = False
    # For a mutation: a warning for the job's author.
    notice: str = ""

    @property
    def is_removal(self) -> bool:
        return self.value is None and self.moved_from is None


def move(source: FieldPath, target: FieldPath) -> Edit:
    return Edit(target, moved_from=source)


def value_at(document: Any, path: FieldPath) -> Any:
    """The field's value, or None if the document lacks it."""
    for part in path:
        if isinstance(part, int):
            document = document[part] if isinstance(document, list | tuple) and part < len(document) else None
        else:
            document = document.get(part) if isinstance(document, dict) else None
    return document


def apply_edits(document: Any, edits: Sequence[Edit]) -> Any:
    """An edited copy. Only the edited paths are copied, since YAML aliases share their parts."""
    for edit in edits:
        value = edit.value
        if edit.moved_from is not None:
            value = value_at(document, edit.moved_from)
            document = _edited(document, edit.moved_from, None)
        document = _edited(document, edit.path, value)
    return document


def _edited(parent: Any, path: FieldPath, value: object) -> Any:
    key = path[0]
    if len(path) > 1:
        value = _edited(value_at(parent, (key,)), path[1:], value)
    if isinstance(key, int):
        items = parent or []
        return [*items[:key], *([] if value is None else [value]), *items[key + 1 :]]
    copy = dict(parent or {})
    if value is None:
        copy.pop(key, None)
    else:
        copy[key] = value
    return copy


def json_patch(edits: Sequence[Edit], exists: Callable[[FieldPath], bool]) -> list[dict[str, Any]]:
    """Operations that touch only what they change, so that unknown fields survive.

    `exists` says whether the unedited object has a field.
    """
    operations: list[dict[str, Any]] = []
    made: set[FieldPath] = set()
    for edit in edits:
        path, value = edit.path, edit.value
        if edit.is_removal:
            operations.append({"op": "remove", "path": _pointer(path)})
            continue
        # An `add` below a missing parent fails, so it carries the parent with it.
        while len(path) > 1 and path[:-1] not in made and not exists(path[:-1]):
            if isinstance(path[-1], int):
                value = [] if value is None else [value]
            else:
                value = {} if value is None else {path[-1]: value}
            path = path[:-1]
            made.add(path)
        if value is not None:
            replaces_item = isinstance(path[-1], int) and exists(path)
            operations.append({"op": "replace" if replaces_item else "add", "path": _pointer(path), "value": value})
        if edit.moved_from is not None:
            operations.append({"op": "move", "from": _pointer(edit.moved_from), "path": _pointer(edit.path)})
    return operations


def patch_for(document: Any, edits: Sequence[Edit]) -> list[dict[str, Any]]:
    return json_patch(edits, lambda path: value_at(document, path) is not None)


def _pointer(path: FieldPath) -> str:
    return "".join([f"/{str(part).replace('~', '~0').replace('/', '~1')}" for part in path])
