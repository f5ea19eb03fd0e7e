"""Looking into values that nothing has validated."""

from collections.abc import Iterator
from typing import Any

from trainguard.edits import FieldPath, value_at


def text_at(value: Any, *path: str) -> str:
    found = value_at(value, path)
    return found if isinstance(found, str) else ""


def objects_at(value: Any, *path: str) -> list[tuple[int, dict[str, Any]]]:
    items = value_at(value, path)
    return [(i, item) for i, item in enumerate(items) if isinstance(item, dict)] if isinstance(items, list) else []


def fields_in(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """The value and all that it holds, each with its path."""
    yield path, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from fields_in(item, (*path, key))


def is_within(path: FieldPath, parent: FieldPath) -> bool:
    return path[: len(parent)] == parent


def with_metadata(value: Any, **fields: object) -> Any:
    if not isinstance(value, dict) or not isinstance(metadata := value.get("metadata") or {}, dict):
        return value
    return value | {"metadata": metadata | {name: item for name, item in fields.items() if item}}
