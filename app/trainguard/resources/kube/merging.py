"""Kubernetes' strategic merge, on views."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

from trainguard.resources.kube.views import View

V = TypeVar("V", bound=View)

# Lists that merge entry by entry, with the field that identifies an entry. Any other list is replaced.
_MERGE_KEYS = {
    "containers": "name",
    "init_containers": "name",
    "volumes": "name",
    "env": "name",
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
    if all(isinstance(value, dict) for value in values):
        return {key: item for value in values for key, item in value.items()}
    if name in _MERGE_KEYS:
        entries: dict[str, list[View]] = {}
        for value in values:
            for entry in value:
                entries.setdefault(getattr(entry, _MERGE_KEYS[name]), []).append(entry)
        return tuple(map(merge, entries.values()))
    return values[-1]


@cache
def _defaults(view: type[View]) -> dict[str, Any]:
    blank = view()
    return {name: getattr(blank, name) for name in view.__struct_fields__}
