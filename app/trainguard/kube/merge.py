"""Changing views as controllers do, by strategic merge and by additions. What is unchanged is shared."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from msgspec.structs import replace

from trainguard.kube.pods import Container, Mount, PodSpec
from trainguard.kube.views import View

V = TypeVar("V", bound=View)

_MAX_DEPTH = 12  # deeper than any field of a pod

# Lists that merge entry by entry, with the field that identifies an entry. Any other list is replaced.
_MERGE_KEYS = {
    "containers": "name",
    "init_containers": "name",
    "volumes": "name",
    "env": "name",
    "image_pull_secrets": "name",
    "volume_mounts": "mount_path",
}


def merge(layers: Sequence[V]) -> V:
    """Later layers win. All are merged in one pass, so many patches cost no more than one large one."""
    if len(layers) == 1:
        return layers[0]
    view = type(layers[0])
    merged = {}
    for name, default in _defaults(view).items():
        if values := [value for layer in layers if (value := getattr(layer, name)) != default]:
            merged[name] = _merge_field(name, values)
    return view(**merged)


def _merge_field(name: str, values: list[Any]) -> Any:
    if len(values) == 1:
        return values[0]
    if isinstance(values[0], View):
        return merge(values)
    if name in _MERGE_KEYS:
        entries: dict[str, list[View]] = {}
        for value in values:
            for entry in value:
                entries.setdefault(getattr(entry, _MERGE_KEYS[name]), []).append(entry)
        return tuple(map(merge, entries.values()))
    return _merge_untyped(values, _MAX_DEPTH)


def _merge_untyped(values: list[Any], depth: int) -> Any:
    if len(values) == 1 or not depth or not all(isinstance(value, dict) for value in values):
        return values[-1]
    groups: dict[str, list[Any]] = {}
    for value in values:
        for key, item in value.items():
            groups.setdefault(key, []).append(item)
    return {key: _merge_untyped(items, depth - 1) for key, items in groups.items()}


@cache
def _defaults(view: type[View]) -> dict[str, Any]:
    blank = view()
    return {name: getattr(blank, name) for name in view.__struct_fields__}


def upserted(entries: tuple[V, ...], added: Iterable[V], key: str = "name") -> tuple[V, ...]:
    """Each added entry takes the place of the one with its key, or else comes last."""
    new = {getattr(entry, key): entry for entry in added}
    return (*(new.pop(getattr(entry, key), entry) for entry in entries), *new.values()) if new else entries


def with_container(pod: PodSpec, old: Container, new: Container, **changes: Any) -> PodSpec:
    return replace(pod, containers=tuple([new if c is old else c for c in pod.containers]), **changes)


def mounts(paths: Mapping[str, str]) -> tuple[Mount, ...]:
    """From each volume's name to its path."""
    return tuple(Mount(name, path) for name, path in paths.items())
